//! Creating the table for a local run.

use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType, Projection, ProjectionType,
    ScalarAttributeType, TimeToLiveSpecification,
};
use futures::FutureExt;

use crate::{
    StoreError, Table,
    schema::{EXPIRES, INDEXES, KEY},
};

const COMPLETE: &str = "every required field is set";

fn key(name: &str, key_type: KeyType) -> KeySchemaElement {
    KeySchemaElement::builder().attribute_name(name).key_type(key_type).build().expect(COMPLETE)
}

impl Table {
    pub async fn create_if_absent(&self) -> Result<(), StoreError> {
        let mut names: Vec<_> = INDEXES.iter().flat_map(|index| [index.partition, index.sort]).chain([KEY]).collect();
        names.sort_unstable();
        names.dedup();
        let attributes = names.into_iter().map(|name| {
            AttributeDefinition::builder()
                .attribute_name(name)
                .attribute_type(ScalarAttributeType::S)
                .build()
                .expect(COMPLETE)
        });
        let indexes = INDEXES.iter().map(|index| {
            let keys = vec![key(index.partition, KeyType::Hash), key(index.sort, KeyType::Range)];
            let keys_only = Projection::builder().projection_type(ProjectionType::KeysOnly).build();
            let index = GlobalSecondaryIndex::builder().index_name(index.name).set_key_schema(Some(keys));
            index.projection(keys_only).build().expect(COMPLETE)
        });
        let create = self.client.create_table().table_name(&*self.name).billing_mode(BillingMode::PayPerRequest);
        let create = create.key_schema(key(KEY, KeyType::Hash)).set_attribute_definitions(Some(attributes.collect()));
        match create.set_global_secondary_indexes(Some(indexes.collect())).send().boxed().await {
            Err(error) if error.as_service_error().is_some_and(|error| error.is_resource_in_use_exception()) => {
                return Ok(());
            }
            created => created.map_err(|error| StoreError::call("CreateTable", &error))?,
        };
        let expiry = TimeToLiveSpecification::builder().attribute_name(EXPIRES).enabled(true).build().expect(COMPLETE);
        let update = self.client.update_time_to_live().table_name(&*self.name).time_to_live_specification(expiry);
        update.send().boxed().await.map(drop).map_err(|error| StoreError::call("UpdateTimeToLive", &error))
    }
}
