use lambda_runtime::{Error, LambdaEvent, service_fn};
use paylatch_gateway::{Deployment, runtime::logging};
use paylatch_worker::Batch;

/// The AWS SDK allocates so often that the system's allocator takes about a tenth of a call's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    logging::init_for_lambda();
    let deployment = &Deployment::from_environment().await?.preloaded().await;
    lambda_runtime::run(service_fn(|event: LambdaEvent<Batch>| async move {
        let time_left = paylatch_worker::time_left(event.context.deadline());
        Ok::<_, Error>(paylatch_worker::handle(deployment, event.payload, time_left).await)
    }))
    .await
}
