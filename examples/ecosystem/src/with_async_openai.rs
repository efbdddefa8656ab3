//! A loop of your own over async-openai's typed requests, with our tools behind it.

use anyhow::{Context, bail};
use async_openai::Client;
use async_openai::types::chat::{
    ChatCompletionMessageToolCalls, ChatCompletionRequestAssistantMessage, ChatCompletionRequestToolMessage,
    ChatCompletionRequestUserMessage, CreateChatCompletionRequest, FinishReason,
};
use toolwright::{Call, Dialect, Dispatched, Run};

pub async fn ask(run: &Run, model: &str, prompt: &str) -> anyhow::Result<String> {
    let client = Client::new();
    let mut request = CreateChatCompletionRequest {
        model: model.into(),
        messages: vec![ChatCompletionRequestUserMessage::from(prompt).into()],
        tools: serde_json::from_value(run.export(Dialect::OpenAiChat)?.tools())?,
        ..Default::default()
    };
    for _ in 0..crate::MAX_TURNS {
        let response = client.chat().create(request.clone()).await?;
        let choice = response.choices.into_iter().next().context("the model sent no choice")?;
        let message = choice.message;
        let mut calls: Vec<_> = message.tool_calls.iter().flatten().map(to_call).collect();
        if calls.is_empty() {
            return Ok(message.content.unwrap_or_default());
        }
        // A call that the output limit cut short can still parse.
        if choice.finish_reason == Some(FinishReason::Length) {
            calls = calls.into_iter().map(|call| call.refused("the reply was cut off: send less at once")).collect();
        }
        let Dispatched::Done(records) = run.dispatch(&calls).await? else { bail!("a call is waiting for approval") };

        let echo = ChatCompletionRequestAssistantMessage {
            content: message.content.map(Into::into),
            tool_calls: message.tool_calls,
            ..Default::default()
        };
        request.messages.push(echo.into());
        request.messages.extend(records.iter().map(|record| {
            let tool_call_id = record.id().unwrap_or_default().into();
            ChatCompletionRequestToolMessage { tool_call_id, content: record.text().as_ref().into() }.into()
        }));
    }
    bail!("no answer after {} turns", crate::MAX_TURNS)
}

fn to_call(call: &ChatCompletionMessageToolCalls) -> Call {
    match call {
        ChatCompletionMessageToolCalls::Function(call) => {
            Call::new(&call.function.name, &call.function.arguments).with_id(&call.id)
        }
        ChatCompletionMessageToolCalls::Custom(call) => {
            Call::new(&call.custom_tool.name, &call.custom_tool.input).with_id(&call.id)
        }
    }
}
