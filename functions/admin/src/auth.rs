//! Who is asking, and whether their role allows it.

use std::marker::PhantomData;

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use paylatch_domain::model::{Operator, Permission, Role};
use paylatch_gateway::{
    Deployment, Gateway,
    http::{schemas, signing, web::ApiError},
};
use strum::VariantArray;

/// A permission as a type, so that a handler's signature says what it needs.
pub trait Needs: Send {
    const PERMISSION: Permission;
}

macro_rules! permissions {
    ($($name:ident),*) => {$(
        pub struct $name;

        impl Needs for $name {
            const PERMISSION: Permission = Permission::$name;
        }
    )*};
}
permissions!(Read, Support, KeepBooks, Administer);

/// The roles that have the permission, such as "support or admin".
pub fn roles_with(permission: Permission) -> String {
    let roles = Role::VARIANTS.iter().filter(|role| role.may(permission)).map(<&str>::from);
    roles.collect::<Vec<_>>().join(" or ")
}

pub fn require(operator: &Operator, permission: Permission) -> Result<(), ApiError> {
    if operator.role.may(permission) {
        return Ok(());
    }
    let message =
        format!("{} has the role {}, and this needs {}", operator.name, operator.role, roles_with(permission));
    Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", message))
}

/// A request from an operator who has the permission. The operator API's handlers can reach the gateway only through it, so
/// none can forget the check, and the gateway acts in that operator's name.
pub struct May<P>(pub Gateway, pub PhantomData<P>);

impl<P: Needs> FromRequestParts<Deployment> for May<P> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, deployment: &Deployment) -> Result<Self, ApiError> {
        let gateway = Gateway::from_request_parts(parts, deployment).await?;
        let refuse = || ApiError::unauthorized("send an operator's token as `Authorization: Bearer <token>`");
        let token = signing::bearer(&parts.headers).ok_or_else(refuse)?;
        let Some(operator) = signing::operator(&gateway.config, token).cloned() else {
            signing::note_wrong_token("api");
            return Err(refuse());
        };
        require(&operator, P::PERMISSION)?;
        Ok(Self(gateway.acting_as(operator), PhantomData))
    }
}

impl<P: Needs> OperationInput for May<P> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Gateway::operation_input(context, operation);
        operation.tags.push("Operator".to_owned());
        operation.security.push([("adminToken".to_owned(), Vec::new())].into());
        operation.description = Some(format!("For the role {}.", roles_with(P::PERMISSION)));
        schemas::add_errors(context, operation, if P::PERMISSION == Permission::Read { &[401] } else { &[401, 403] });
    }
}
