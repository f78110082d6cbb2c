use paylatch_gateway::{Deployment, http::web, runtime::logging};

/// The AWS SDK allocates so often that the system's allocator takes about a tenth of a call's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_http::Error> {
    logging::init_for_lambda();
    let deployment = Deployment::from_environment().await?.preloaded().await;
    lambda_http::run(web::serve(paylatch_orders::routes(&deployment), deployment)).await
}
