use std::error::Error;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{Request, Response};
use h2::RecvStream;
use h2::client::SendRequest;
use h2::server::SendResponse;
use tokio::net::{TcpListener, TcpStream};

/// Stands before Temporal and notes each gRPC method that is called. It lets the server take the first
/// start of an activity and answers `ResourceExhausted`, as a frontend does whose own retry was throttled.
#[derive(Clone)]
pub struct Frontend {
    pub url: String,
    methods: Arc<Mutex<Vec<String>>>,
}

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

impl Frontend {
    pub async fn before(temporal: &super::Temporal) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let frontend = Self { url: format!("http://{}", listener.local_addr().unwrap()), methods: Arc::default() };
        let (serving, target) = (frontend.clone(), temporal.url().replace("http://", ""));
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(serving.clone().serve(client, target.clone()));
            }
        });
        frontend
    }

    pub fn count(&self, method: &str) -> usize {
        self.methods.lock().unwrap().iter().filter(|path| path.ends_with(method)).count()
    }

    async fn serve(self, client: TcpStream, target: String) -> Outcome {
        let (server, driver) = h2::client::handshake(TcpStream::connect(target).await?).await?;
        tokio::spawn(driver);
        let mut client = h2::server::handshake(client).await?;
        while let Some((request, reply)) = client.accept().await.transpose()? {
            let path = request.uri().path();
            let is_throttled = path.ends_with("/StartActivityExecution") && self.count(path) == 0;
            self.methods.lock().unwrap().push(path.to_owned());
            tokio::spawn(pass_on(request, reply, server.clone(), is_throttled));
        }
        Ok(())
    }
}

async fn pass_on(
    request: Request<RecvStream>,
    mut reply: SendResponse<Bytes>,
    server: SendRequest<Bytes>,
    is_throttled: bool,
) -> Outcome {
    let (head, mut body) = request.into_parts();
    let (response, mut sending) = server.ready().await?.send_request(Request::from_parts(head, ()), false)?;
    sending.send_data(whole(&mut body).await?, true)?;
    let (head, mut body) = response.await?.into_parts();
    let (message, trailers) = (whole(&mut body).await?, body.trailers().await?);
    if is_throttled {
        let refusal = Response::builder().header("content-type", "application/grpc").header("grpc-status", 8);
        reply.send_response(refusal.body(())?, true)?;
        return Ok(());
    }
    let mut sending = reply.send_response(Response::from_parts(head, ()), trailers.is_none())?;
    if let Some(trailers) = trailers {
        sending.send_data(message, false)?;
        sending.send_trailers(trailers)?;
    }
    Ok(())
}

async fn whole(body: &mut RecvStream) -> Result<Bytes, h2::Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.data().await.transpose()? {
        body.flow_control().release_capacity(chunk.len())?;
        bytes.extend(chunk);
    }
    Ok(bytes.into())
}
