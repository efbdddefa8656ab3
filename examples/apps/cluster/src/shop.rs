//! The tools. One table plays the warehouse, the mail server and the bank, and like them it shares
//! no transaction with the journal.

use deadpool_postgres::tokio_postgres::NoTls;
use deadpool_postgres::{Manager, Object, Pool};
use toolwright::{Context, Reconciled, Tool, ToolError, tool};

const APPROVAL_ABOVE_CENTS: u32 = 10_000;

/// Only the warehouse knows a key that it has seen before. The others would act twice.
const TABLE: &str = "
    SELECT pg_advisory_xact_lock(1);
    CREATE TABLE IF NOT EXISTS effects (
        number bigserial, kind text, key text, order_id text, detail text,
        made_by text DEFAULT current_setting('application_name')
    );
    CREATE INDEX IF NOT EXISTS effects_by_key ON effects (key);
    CREATE UNIQUE INDEX IF NOT EXISTS stock_moves_once ON effects (key) WHERE kind IN ('restock', 'unstock')";

pub fn tools() -> [Tool; 3] {
    [restock_tool(), acknowledge_tool(), refund_tool()]
}

/// Put a returned article back in stock.
#[tool(idempotent, compensate = unstock)]
async fn restock(order: &str, sku: &str, #[state] shop: &Shop, #[context] ctx: &Context) -> Result<(), ToolError> {
    shop.make("restock", order, sku, ctx).await.map(drop)
}

async fn unstock(args: &RestockArgs, _: &(), ctx: &Context) -> Result<(), ToolError> {
    ctx.state::<Shop>()?.make("unstock", &args.order, &args.sku, ctx).await.map(drop)
}

/// Tell the customer that the return has arrived.
#[tool(irreversible)]
async fn acknowledge(
    order: &str,
    email: &str,
    #[state] shop: &Shop,
    #[context] ctx: &Context,
) -> Result<(), ToolError> {
    shop.make("acknowledge", order, email, ctx).await.map(drop)
}

/// Pay the customer back. Gives the payment's number.
#[tool(irreversible, approval = is_large, reconcile = find_payment)]
async fn refund(
    order: &str,
    #[arg(range(min = 1))] cents: u32,
    #[state] shop: &Shop,
    #[context] ctx: &Context,
) -> Result<i64, ToolError> {
    let number = shop.make("refund", order, &cents.to_string(), ctx).await?;
    number.ok_or_else(|| ToolError::unknown("the bank gave no number"))
}

async fn is_large(args: &RefundArgs, _: &Context) -> bool {
    args.cents > APPROVAL_ABOVE_CENTS
}

async fn find_payment(_: &RefundArgs, ctx: &Context) -> Result<Reconciled<i64>, ToolError> {
    let bank = ctx.state::<Shop>()?.connection().await?;
    let payment = bank.query_opt("SELECT number FROM effects WHERE key = $1", &[&ctx.idempotency_key()]).await?;
    Ok(payment.map_or(Reconciled::Absent, |row| Reconciled::Committed(row.get(0))))
}

pub struct Shop(Pool);

impl Shop {
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let pool = Pool::builder(Manager::new(url.parse()?, NoTls)).max_size(8).build()?;
        let client = pool.get().await?;
        // Even an index that exists is created under a lock, which would wait for the other replicas' writes.
        if client.query_one("SELECT to_regclass('effects') IS NULL", &[]).await?.get(0) {
            client.batch_execute(TABLE).await?;
        }
        Ok(Self(pool))
    }

    async fn connection(&self) -> Result<Object, ToolError> {
        self.0.get().await.map_err(|error| ToolError::transient("the shop cannot be reached").with_cause(error))
    }

    /// Gives the effect's number, unless the warehouse knew the key.
    async fn make(&self, kind: &str, order: &str, detail: &str, ctx: &Context) -> Result<Option<i64>, ToolError> {
        let insert = "INSERT INTO effects (kind, key, order_id, detail) VALUES ($1, $2, $3, $4)
                      ON CONFLICT DO NOTHING RETURNING number";
        let made = self.connection().await?.query_opt(insert, &[&kind, &ctx.idempotency_key(), &order, &detail]).await;
        let row = made.map_err(|error| ToolError::unknown("the shop did not confirm").with_cause(error))?;
        Ok(row.map(|row| row.get(0)))
    }
}
