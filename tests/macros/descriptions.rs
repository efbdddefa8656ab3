use toolwright::tool;

#[test]
fn a_doc_comment_keeps_its_paragraphs_across_other_attributes() {
    /// Find an order.
    ///
    #[inline]
    #[tool]
    /// Looks in:
    ///   - the archive
    async fn find(
        /// Its number,
        /// as printed.
        id: u32,
    ) -> u32 {
        id
    }
    assert_eq!(find_tool().description(), "Find an order.\n\nLooks in:\n  - the archive");
    assert_eq!(find_tool().input_schema()["properties"]["id"]["description"], "Its number,\nas printed.");
}

#[test]
fn a_block_comment_loses_its_stars() {
    /**
     * Find an order.
     *
     * Slowly.
     */
    #[tool]
    async fn find() {}
    assert_eq!(find_tool().description(), "Find an order.\n\nSlowly.");
}

#[test]
fn doc_expressions_are_evaluated_by_the_compiler() {
    /// Give money back.
    #[doc = include_str!("refund.md")]
    #[tool]
    async fn refund(#[doc = concat!("At most ", 100, ".")] amount: u32) -> u32 {
        amount
    }
    assert_eq!(refund_tool().description(), "Give money back.\n# Refunds\n\nRefund an order:\n\n  - in full");
    assert_eq!(refund_tool().input_schema()["properties"]["amount"]["description"], "At most 100.");
}

#[test]
fn the_description_key_takes_any_string_and_outranks_the_doc_comment() {
    const WORDS: &str = "From a constant.";
    /// For programmers.
    #[tool(description = WORDS)]
    async fn constant() {}
    #[tool(description = format!("{WORDS} And {}.", 2))]
    async fn formatted() {}
    assert_eq!(constant_tool().description(), WORDS);
    assert_eq!(formatted_tool().description(), "From a constant. And 2.");
}

#[test]
fn fragments_of_macro_rules_read_like_written_tokens() {
    macro_rules! echo {
        ($function:ident, $name:literal, $doc:expr, $limit:expr, $parameter:ident: $ty:ty) => {
            #[doc = $doc]
            #[tool(name = $name, timeout = $limit)]
            async fn $function($parameter: $ty) -> String {
                $parameter.to_string()
            }
        };
    }
    echo!(repeat, "say-again", "Repeat it.", "2s", text: &str);
    let tool = repeat_tool();
    assert_eq!((tool.name(), tool.description()), ("say-again", "Repeat it."));
    assert_eq!(tool.timeout().unwrap().as_secs(), 2);
    assert_eq!(tool.input_schema()["properties"]["text"]["type"], "string");
}

#[test]
fn what_rustdoc_adds_for_programmers_is_left_out() {
    /// Water a [`Bed`](crate::garden::Bed) of a [`Garden`], as [the rules][rules] say.
    ///
    /// Takes `[a][b]`, [a-z] or beds[0].
    ///
    /// ```ignore
    /// # let runtime = test_runtime();
    /// ```
    ///
    /// ```json
    /// # [`kept`]
    /// ```
    ///
    /// # Errors
    ///
    /// If the hose is [`None`].
    ///
    /// ## Rarely
    ///
    /// # Seasons
    ///
    /// Not in winter.
    ///
    /// # Examples
    ///
    /// Call it.
    ///
    /// [rules]: crate::rules
    #[tool]
    async fn water() {}
    let expected = "Water a `Bed` of a `Garden`, as the rules say.\n\nTakes `[a][b]`, [a-z] or beds[0].\n\n\
                    ```json\n# [`kept`]\n```\n\n# Seasons\n\nNot in winter.";
    assert_eq!(water_tool().description(), expected);
}

#[test]
fn the_arguments_section_goes_to_the_parameters() {
    /// Water.
    ///
    /// # Arguments
    ///
    /// * `bed_name` - Which [`Bed`],
    ///   by name.
    /// * `dry_run`: Only pretend.
    #[tool]
    async fn plain(bed_name: String, #[arg(rename = "pretend")] dry_run: bool) -> bool {
        bed_name.is_empty() && dry_run
    }
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Watering {
        /// See [`Garden::beds`].
        bed_name: String,
    }
    /// Water.
    ///
    /// # Arguments
    /// - `bed_name` - Which bed.
    #[tool]
    async fn whole(#[args] watering: Watering) -> String {
        watering.bed_name
    }
    let (plain, whole) = (plain_tool(), whole_tool());
    assert_eq!([plain.description(), whole.description()], ["Water."; 2]);
    assert_eq!(plain.input_schema()["properties"]["bed_name"]["description"], "Which `Bed`, by name.");
    assert_eq!(plain.input_schema()["properties"]["pretend"]["description"], "Only pretend.");
    assert_eq!(whole.input_schema()["properties"]["bedName"]["description"], "Which bed.\nSee `Garden::beds`.");
}
