//! Tools of every kind of safety, and the world that they act on.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use toolwright::{
    Call, Context, Dispatched, Journal, Reconciled, Record, Run, Runtime, RuntimeBuilder, Slot, Tool, ToolError, Wait,
    tool,
};

pub const RUN: &str = "order-1";
pub const FIRST: Slot = Slot::new(1, 0);

#[derive(Clone, Default)]
pub struct Shop(Arc<Mutex<World>>);

#[derive(Default)]
struct World {
    effects: Vec<String>,
    keys: HashSet<String>,
    failures: HashMap<&'static str, ToolError>,
}

impl Shop {
    /// What has happened, in order.
    pub fn effects(&self) -> Vec<String> {
        self.world().effects.clone()
    }

    pub fn count(&self, effect: &str) -> usize {
        self.world().effects.iter().filter(|made| *made == effect).count()
    }

    /// Makes the next `action` fail without an effect.
    pub fn fail_next(&self, action: &'static str, error: ToolError) {
        self.world().failures.insert(action, error);
    }

    /// As if an effect had been made under this idempotency key.
    #[cfg(feature = "sqlite")]
    pub fn remember(&self, key: &str) {
        self.world().keys.insert(key.to_owned());
    }

    pub fn builder(&self, journal: Journal) -> RuntimeBuilder {
        self.builder_with(journal, tools())
    }

    pub fn builder_with(&self, journal: Journal, tools: impl IntoIterator<Item = Tool>) -> RuntimeBuilder {
        Runtime::builder().tools(tools).state(self.clone()).journal(journal).settling_time(Duration::ZERO)
    }

    pub fn runtime(&self, journal: Journal) -> Runtime {
        self.builder(journal).build().unwrap()
    }

    pub async fn open(&self, journal: Journal) -> Run {
        open(self.builder(journal)).await
    }

    /// Dispatches a turn through a journal that is going to fail, and gives the run up.
    pub async fn interrupt(&self, journal: Journal, names: &[&str]) -> Vec<Record> {
        let run = self.open(journal).await;
        let failed = run.dispatch(calls(names)).await.unwrap_err();
        run.close().await.unwrap_err();
        failed.into_records()
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    fn check(&self, action: &str) -> Result<(), ToolError> {
        self.world().failures.remove(action).map_or(Ok(()), Err)
    }

    fn act(&self, action: &str, context: &Context) -> Result<String, ToolError> {
        self.check(action)?;
        let mut world = self.world();
        world.keys.insert(context.idempotency_key().to_owned());
        world.effects.push(action.to_owned());
        Ok(format!("{action} done"))
    }

    fn act_once(&self, action: &str, context: &Context) -> Result<String, ToolError> {
        if self.has_seen(context) { Ok(format!("{action} done")) } else { self.act(action, context) }
    }

    fn has_seen(&self, context: &Context) -> bool {
        self.world().keys.contains(context.idempotency_key())
    }
}

pub fn tools() -> Vec<Tool> {
    vec![look_tool(), reserve_tool(), charge_tool(), ship_tool(), mail_tool(), pay_tool(), sign_in_tool()]
}

/// Read the catalogue.
#[tool(effects(read))]
async fn look(#[state] shop: &Shop, #[context] context: &Context) -> Result<String, ToolError> {
    shop.act("look", context)
}

/// Hold stock.
#[tool(idempotent, compensate = release, retry(base_delay = "1ms"))]
pub async fn reserve(#[state] shop: &Shop, #[context] context: &Context) -> Result<String, ToolError> {
    shop.act_once("reserve", context)
}

async fn release(_: &ReserveArgs, _: &str, context: &Context) -> Result<(), ToolError> {
    context.state::<Shop>()?.act_once("release", context).map(drop)
}

/// Charge the card.
#[tool(timeout = false, reconcile = find_charge, compensate = refund, retry(base_delay = "1ms"))]
pub async fn charge(#[state] shop: &Shop, #[context] context: &Context) -> Result<String, ToolError> {
    shop.act("charge", context)
}

async fn find_charge(_: &ChargeArgs, context: &Context) -> Result<Reconciled<String>, ToolError> {
    let shop = context.state::<Shop>()?;
    shop.check("find_charge")?;
    Ok(if shop.has_seen(context) { Reconciled::Committed("charge done".into()) } else { Reconciled::Absent })
}

async fn refund(_: &ChargeArgs, _: &str, context: &Context) -> Result<(), ToolError> {
    context.state::<Shop>()?.act("refund", context).map(drop)
}

/// Hand the parcel to a carrier who cannot be asked about it.
#[tool(compensate = recall, retry(base_delay = "1ms"))]
pub async fn ship(#[state] shop: &Shop, #[context] context: &Context) -> Result<String, ToolError> {
    shop.act("ship", context)
}

async fn recall(_: &ShipArgs, receipt: &str, context: &Context) -> Result<(), ToolError> {
    if receipt != "ship done" {
        return Err(ToolError::permanent("the carrier knows no such parcel"));
    }
    context.state::<Shop>()?.act("recall", context).map(drop)
}

/// Send mail.
#[tool(irreversible)]
async fn mail(#[state] shop: &Shop, #[context] context: &Context) -> Result<String, ToolError> {
    shop.act("mail", context)
}

/// Pay out.
#[tool(effects(write), approval, validate = has_funds)]
pub async fn pay(amount: u32, #[state] shop: &Shop, #[context] context: &Context) -> Result<String, ToolError> {
    shop.act(&format!("pay {amount}"), context)
}

async fn has_funds(_: &PayArgs, context: &Context) -> Result<(), ToolError> {
    context.state::<Shop>()?.check("has_funds")
}

/// Sign in, carelessly quoting the password.
#[tool(approval, compensate = sign_out)]
async fn sign_in(#[arg(secret)] password: &str) -> String {
    format!("signed in with {password}")
}

async fn sign_out(arguments: &SignInArgs, _: &str, _: &Context) -> Result<(), ToolError> {
    Err(ToolError::permanent(format!("no session for {}", arguments.password)))
}

pub fn calls(names: &[&str]) -> Vec<Call> {
    names.iter().map(|name| Call::new(*name, "{}")).collect()
}

pub fn payment(amount: u32) -> Call {
    Call::new("pay", format!(r#"{{"amount":{amount}}}"#))
}

pub async fn open(builder: RuntimeBuilder) -> Run {
    builder.build().unwrap().run(RUN).open().await.unwrap()
}

#[track_caller]
pub fn done<E: std::fmt::Debug>(dispatched: Result<Dispatched, E>) -> Vec<Record> {
    match dispatched.unwrap() {
        Dispatched::Done(records) => records,
        Dispatched::Waiting(approvals) => panic!("the turn waits for {approvals:?}"),
    }
}

#[track_caller]
pub fn waiting<E: std::fmt::Debug>(dispatched: Result<Dispatched, E>) -> Vec<Wait> {
    match dispatched.unwrap() {
        Dispatched::Waiting(approvals) => approvals,
        Dispatched::Done(records) => panic!("the turn ended with {records:?}"),
    }
}

/// Each record's status, or `in doubt`.
pub fn outcomes(records: &[Record]) -> Vec<&'static str> {
    records.iter().map(|record| if record.is_in_doubt() { "in doubt" } else { record.status().as_str() }).collect()
}
