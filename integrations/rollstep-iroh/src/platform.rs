//! What differs between a browser and an operating system.

#[cfg(target_family = "wasm")]
pub(crate) use self::browser::*;
#[cfg(not(target_family = "wasm"))]
pub(crate) use self::native::*;

#[cfg(not(target_family = "wasm"))]
mod native {
    use std::error::Error as StdError;
    use std::iter;
    use std::thread::{self, JoinHandle};

    use iroh::dns::DnsResolver;
    use iroh::endpoint::Builder;
    use iroh::{RelayUrl, SecretKey};
    use iroh_relay::client::{ClientBuilder, ConnectError};

    use crate::Error;

    /// Runs a task on a thread. Dropping it waits for the task's end.
    pub(crate) struct Background(Option<JoinHandle<()>>);

    impl Background {
        pub(crate) fn spawn(
            task: impl Future<Output = ()> + Send + 'static,
        ) -> Result<Self, Error> {
            let start = || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                thread::Builder::new().name("rollstep-iroh".to_owned()).spawn(move || {
                    runtime.block_on(task);
                    runtime.shutdown_background();
                })
            };
            start().map(|thread| Self(Some(thread))).map_err(|why| Error::Start(why.to_string()))
        }
    }

    impl Drop for Background {
        fn drop(&mut self) {
            _ = self.0.take().map(JoinHandle::join);
        }
    }

    pub(crate) fn configure(builder: Builder) -> Builder {
        builder.dns_resolver(resolver())
    }

    pub(crate) fn relay_client(url: RelayUrl, secret: SecretKey) -> ClientBuilder {
        ClientBuilder::new(url, secret, resolver())
    }

    pub(crate) fn explain(error: &ConnectError) -> String {
        let chain = iter::successors(Some(error as &dyn StdError), |&error| error.source());
        let cause = chain.last().unwrap_or(error);
        match error {
            ConnectError::Tls { .. } => format!("has a bad certificate, or needs http://: {cause}"),
            _ => format!("can't be reached: {cause}"),
        }
    }

    /// iroh's default would also ask public name servers.
    fn resolver() -> DnsResolver {
        DnsResolver::builder().with_system_defaults().disable_fallback().build()
    }
}

#[cfg(target_family = "wasm")]
mod browser {
    use iroh::endpoint::Builder;
    use iroh::{RelayUrl, SecretKey};
    use iroh_relay::client::{ClientBuilder, ConnectError};

    use crate::Error;

    /// Runs a task on the page's event loop, to its end.
    pub(crate) struct Background;

    impl Background {
        pub(crate) fn spawn(task: impl Future<Output = ()> + 'static) -> Result<Self, Error> {
            n0_future::task::spawn(task);
            Ok(Self)
        }
    }

    pub(crate) fn configure(builder: Builder) -> Builder {
        builder
    }

    pub(crate) fn relay_client(url: RelayUrl, secret: SecretKey) -> ClientBuilder {
        ClientBuilder::new(url, secret)
    }

    /// A browser does not tell a page why a connection failed.
    pub(crate) fn explain(_: &ConnectError) -> String {
        "can't be reached: it is down, or the browser does not trust its certificate".to_owned()
    }
}
