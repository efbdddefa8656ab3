//! Mail over SMTP. Sending cannot be repeated or undone, so the Message-ID is made from the call's
//! idempotency key, and `reconcile` looks for it when a reply is lost or the process dies.

use lettre::message::{Mailbox, SinglePart};
use lettre::transport::smtp;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwright::{Context, ErrorKind, Reconciled, ToolError, tool};

use crate::support::{Api, agreed};

#[derive(Debug)]
pub struct Mailer {
    pub from: Mailbox,
    pub smtp: AsyncSmtpTransport<Tokio1Executor>,
    /// Mailpit's API. Your provider's search of sent mail takes its place.
    pub inbox: Api,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sent {
    pub message_id: String,
}

/// Send an email.
#[tool(effects(network), irreversible, validate = as_approved, reconcile = look_up, verify = arrived_once)]
pub async fn send_mail(
    /// The recipient's address.
    to: &str,
    /// The subject line.
    subject: &str,
    /// The text of the email.
    body: String,
    #[state] mailer: &Mailer,
    #[context] ctx: &Context,
) -> Result<Sent, ToolError> {
    let nothing_sent = |error: ToolError| error.with_kind(ErrorKind::Transient);
    if let Reconciled::Committed(sent) = delivery(ctx).await.map_err(nothing_sent)? {
        return Ok(sent);
    }
    let (to, message_id) = (to.parse().map_err(ToolError::permanent)?, message_id(ctx));
    let message = Message::builder().from(mailer.from.clone()).to(to).subject(subject);
    let message = message.message_id(Some(format!("<{message_id}>"))).singlepart(SinglePart::plain(body));
    mailer.smtp.send(message.map_err(ToolError::permanent)?).await.map_err(classify)?;
    Ok(Sent { message_id })
}

fn message_id(ctx: &Context) -> String {
    format!("{}@shop.example", ctx.idempotency_key())
}

/// Only a refusal by the server proves that nothing was sent.
fn classify(error: smtp::Error) -> ToolError {
    match error.status() {
        Some(code) if error.is_transient() => ToolError::transient(format!("the mail server is not ready ({code})")),
        Some(code) => ToolError::permanent(format!("the mail server refused the message ({code})")),
        None => ToolError::unknown("the mail server did not answer"),
    }
    .with_cause(error)
}

/// The inbox's own ids of the messages that bear this call's Message-ID.
async fn copies(ctx: &Context) -> Result<Vec<String>, ToolError> {
    let inbox = &ctx.state::<Mailer>()?.inbox;
    let query = format!("message-id:{}", message_id(ctx));
    let found: Value = inbox.get(inbox.url(&["search"], &[("query", &query)]), ctx).await?;
    let messages = found["messages"].as_array().ok_or("the inbox gave no list of messages")?;
    messages.iter().map(|message| Ok(String::deserialize(&message["ID"])?)).collect()
}

async fn delivery(ctx: &Context) -> Result<Reconciled<Sent>, ToolError> {
    let is_absent = copies(ctx).await?.is_empty();
    Ok(if is_absent { Reconciled::Absent } else { Reconciled::Committed(Sent { message_id: message_id(ctx) }) })
}

async fn look_up(_: &SendMailArgs, ctx: &Context) -> Result<Reconciled<Sent>, ToolError> {
    delivery(ctx).await
}

async fn as_approved(args: &SendMailArgs, ctx: &Context) -> Result<(), ToolError> {
    agreed(ctx, "to", &args.to)?;
    agreed(ctx, "subject", &args.subject)?;
    agreed(ctx, "body", &args.body)
}

async fn arrived_once(_: &SendMailArgs, _: &Sent, ctx: &Context) -> Result<(), ToolError> {
    let (inbox, copies) = (&ctx.state::<Mailer>()?.inbox, copies(ctx).await?);
    let [id] = copies.as_slice() else { return Err(format!("the inbox holds {} copies", copies.len()).into()) };
    let mail: Value = inbox.get(inbox.url(&["message", id], &[]), ctx).await?;
    agreed(ctx, "to", &mail["To"][0]["Address"])?;
    agreed(ctx, "subject", &mail["Subject"])?;
    agreed(ctx, "body", mail["Text"].as_str().map(str::trim_end))
}
