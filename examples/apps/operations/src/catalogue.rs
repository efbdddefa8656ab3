use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::Tool;

use crate::examples::{api, browser, code, crm, database, desktop, files, mail, parameters, selection};
use crate::support::Terms;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
pub enum Example {
    /// Choose between two tools
    Selection,
    /// Fill in the arguments of a shipping quote
    Parameters,
    /// Get an exchange rate over HTTP
    Api,
    /// Look up an order with SQL
    Database,
    /// Edit a file
    Files,
    /// Run Python in isolation
    Code,
    /// Download a CSV file with Chromium
    Browser,
    /// Type a note into a window
    Desktop,
    /// Send mail over SMTP
    Mail,
    /// Resolve a ticket in a CRM
    Crm,
}

impl Example {
    pub fn tools(self) -> Vec<Tool> {
        match self {
            Self::Selection => selection::tools(),
            Self::Parameters => vec![parameters::shipping_quote_tool()],
            Self::Api => vec![api::exchange_rate_tool()],
            Self::Database => vec![database::order_lookup_tool()],
            Self::Files => vec![files::file_edit_tool()],
            Self::Code => vec![code::run_code_tool()],
            Self::Browser => vec![browser::browser_export_tool()],
            Self::Desktop => vec![desktop::desktop_note_tool()],
            Self::Mail => vec![mail::send_mail_tool()],
            Self::Crm => vec![crm::crm_update_tool()],
        }
    }

    /// What the model is told. Small models call a tool more readily when instructed than when asked.
    pub fn task(self) -> &'static str {
        match self {
            Self::Selection => "Look up the payment status of order A-1042.",
            Self::Parameters => "Get a shipping quote for a parcel of 4 kg to Singapore (SG) by express.",
            Self::Api => "Get the exchange rate of USD.",
            Self::Database => "Look up the total of order A-1042.",
            Self::Files => r#"Copy draft.txt to final.txt and add the line "Checked by the warehouse"."#,
            Self::Code => "Run a Python program that prints the total of 3 items at 1250 cents each, as a bare number.",
            Self::Browser => "Export order A-1042 as a CSV file.",
            Self::Desktop => r#"Save a note with the title "Order A-1042" and the body "Call the carrier on Friday"."#,
            Self::Mail => {
                r#"Email customer@example.com with the subject "Order shipped" and the body "Your order is on its way"."#
            }
            Self::Crm => r#"Mark ticket T-77 as resolved with the note "Replacement sent"."#,
        }
    }

    /// What the plan and the outcome are checked against.
    pub fn terms(self) -> Terms {
        Terms(match self {
            Self::Selection | Self::Database => json!({ "orderId": "A-1042" }),
            Self::Parameters => json!({ "country": "SG", "weight": 4, "service": "express" }),
            Self::Api => json!({ "currency": "USD", "rate": 7.2 }),
            Self::Files => json!({ "input": "draft.txt", "output": "final.txt", "append": "Checked by the warehouse" }),
            Self::Code => json!({ "stdout": "3750" }),
            Self::Browser => json!({ "orderId": "A-1042", "csv": "orderId,totalCents\nA-1042,3750\n" }),
            Self::Desktop => json!({ "title": "Order A-1042", "body": "Call the carrier on Friday" }),
            Self::Mail => {
                json!({ "to": "customer@example.com", "subject": "Order shipped", "body": "Your order is on its way" })
            }
            Self::Crm => json!({ "ticketId": "T-77", "status": "resolved", "note": "Replacement sent", "version": 2 }),
        })
    }
}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
