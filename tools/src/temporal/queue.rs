use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::Request;
use temporalio_client::{Client, ClientOptions, ClientTlsOptions, ConnectionOptions, TlsOptions, Url};
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;

use super::TemporalError;

/// A connection to one task queue, for callers and workers alike. Clones share it.
#[derive(Clone)]
pub struct TaskQueue {
    pub(super) client: Client,
    pub(super) settings: Arc<Settings>,
}

#[derive(Debug)]
pub(super) struct Settings {
    pub name: String,
    pub namespace: String,
    pub queue_timeout: Duration,
    pub heartbeat_timeout: Duration,
    pub payload_limit: usize,
    pub allows_secrets: bool,
}

impl TaskQueue {
    /// Describes the queue `name` of the service at `url`. An `https://` URL turns TLS on.
    pub fn builder(url: impl Into<String>, name: impl Into<String>) -> TaskQueueBuilder {
        let settings = Settings {
            name: name.into(),
            namespace: "default".into(),
            queue_timeout: Duration::from_secs(60),
            heartbeat_timeout: Duration::from_secs(10),
            payload_limit: 2 << 20,
            allows_secrets: false,
        };
        TaskQueueBuilder { url: url.into(), settings, api_key: None, authorities: None, identity: None }
    }
}

impl fmt::Debug for TaskQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskQueue").field(&self.settings).finish()
    }
}

/// Describes a [`TaskQueue`].
#[must_use]
pub struct TaskQueueBuilder {
    url: String,
    settings: Settings,
    api_key: Option<String>,
    authorities: Option<Vec<u8>>,
    identity: Option<ClientTlsOptions>,
}

impl TaskQueueBuilder {
    /// Sets the namespace, which is otherwise `default`.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.settings.namespace = namespace.into();
        self
    }

    /// Sends this key with every request. It needs an `https://` URL.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Trusts these authorities, in PEM, in place of the system's.
    pub fn root_certificates(self, pem: impl Into<Vec<u8>>) -> Self {
        Self { authorities: Some(pem.into()), ..self }
    }

    /// Presents this certificate and key, both in PEM, for mutual TLS.
    pub fn client_certificate(self, certificate: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Self {
        let identity = ClientTlsOptions::builder().client_cert(certificate.into()).client_private_key(key.into());
        Self { identity: Some(identity.build()), ..self }
    }

    /// Sets how long an attempt waits for a worker before it fails as transient: a minute by
    /// default, and never more than half the tool's timeout.
    pub fn queue_timeout(mut self, limit: Duration) -> Self {
        self.settings.queue_timeout = limit;
        self
    }

    /// Sets how long a worker may be silent in mid-call before it counts as lost: 10 seconds by default.
    ///
    /// A worker sends three heartbeats in that span. Progress, output and cancellation travel with them.
    pub fn heartbeat_timeout(mut self, limit: Duration) -> Self {
        self.settings.heartbeat_timeout = limit;
        self
    }

    /// States the service's limit on a request or a result (`limit.blobSize.error`), which is 2 MiB
    /// unless it was changed. Callers and workers both need it.
    pub fn payload_limit(mut self, bytes: usize) -> Self {
        self.settings.payload_limit = bytes;
        self
    }

    /// Lets tools with secret arguments or output run on this queue. Temporal's history then holds
    /// those values in clear, for anyone with access to the namespace.
    pub fn allow_secrets(mut self) -> Self {
        self.settings.allows_secrets = true;
        self
    }

    /// Connects, and checks that the namespace exists and has standalone activities.
    pub async fn connect(self) -> Result<TaskQueue, TemporalError> {
        let Self { url, settings, api_key, authorities, identity } = self;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| TemporalError::Setting("Temporal's URL must be like http://host:7233".into()))?;
        let uses_tls = url.scheme() == "https";
        let has_credentials = api_key.is_some() || authorities.is_some() || identity.is_some();
        let faults = [
            (has_credentials && !uses_tls, "an API key or a certificate needs an https:// URL"),
            (settings.name.is_empty(), "the task queue needs a name"),
            (settings.queue_timeout.is_zero(), "`queue_timeout` must be more than zero"),
            (settings.heartbeat_timeout < Duration::from_secs(1), "`heartbeat_timeout` must be a second or more"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(is_faulty, _)| *is_faulty) {
            return Err(TemporalError::Setting(fault.into()));
        }

        let tls = TlsOptions::builder().maybe_server_root_ca_cert(authorities).maybe_client_tls_options(identity);
        let connection = ConnectionOptions::new(url)
            .identity(format!("toolwright-{}-{}", std::process::id(), crate::tool::unique_token(8)))
            .connect_timeout(Duration::from_secs(10))
            .maybe_tls_options(uses_tls.then(|| tls.build()))
            .maybe_api_key(api_key);
        let options = ClientOptions::new(settings.namespace.clone()).build();
        let mut client = Client::connect(connection.build(), options).await.map_err(TemporalError::service)?;
        let request = DescribeNamespaceRequest { namespace: settings.namespace.clone(), ..Default::default() };
        let described = WorkflowService::describe_namespace(&mut client, Request::new(request)).await;
        let described = described.map_err(|status| TemporalError::Service(status.message().into()))?.into_inner();
        if !described.namespace_info.and_then(|info| info.capabilities).is_some_and(|can| can.standalone_activities) {
            let remedy = "they need server 1.31 or later, with `activity.enableStandalone`";
            let namespace = &settings.namespace;
            return Err(TemporalError::Setting(format!(
                "namespace `{namespace}` has no standalone activities: {remedy}"
            )));
        }
        Ok(TaskQueue { client, settings: Arc::new(settings) })
    }
}

impl fmt::Debug for TaskQueueBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskQueueBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}
