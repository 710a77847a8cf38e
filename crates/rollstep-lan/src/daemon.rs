use std::ops::Deref;
use std::time::Duration;

use mdns_sd::ServiceDaemon;

use crate::Error;

const GOODBYE_TIMEOUT: Duration = Duration::from_millis(200);

/// mdns-sd's thread, which would otherwise outlive its handle.
pub(crate) struct Daemon(ServiceDaemon);

impl Daemon {
    pub(crate) fn start() -> Result<Self, Error> {
        let daemon = Self(ServiceDaemon::new().map_err(Error::network)?);
        // By default a cable that was just plugged in goes unnoticed for 5 s.
        daemon.set_ip_check_interval(1).map_err(Error::network)?;
        Ok(daemon)
    }
}

impl Deref for Daemon {
    type Target = ServiceDaemon;

    fn deref(&self) -> &ServiceDaemon {
        &self.0
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // It withdraws what it has announced, unless the process ends first.
        _ = self.0.shutdown().map(|done| done.recv_timeout(GOODBYE_TIMEOUT));
    }
}
