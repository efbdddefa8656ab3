//! What every journal promises. A test gets an empty database and a fresh shop.

pub mod approvals;
pub mod calls;
pub mod conversations;
pub mod doubt;
pub mod leases;
pub mod operating;
pub mod replay;
pub mod resuming;
pub mod retrying;
pub mod rollback;
pub mod sagas;
pub mod storing;
pub mod waits;

/// Makes a module `$name` with the whole suite. `$site` gives each test its `Site`, and may await.
macro_rules! contract {
    ($name:ident, $site:expr) => {
        mod $name {
            use crate::site::Site;

            async fn site() -> Site {
                $site
            }

            contract!(@topic approvals:
                an_approval_is_listed_and_answered_elsewhere_and_runs_once,
                a_stored_question_and_its_denial_outlive_the_rule_that_asked,
                an_approval_covers_only_the_arguments_that_were_shown,
                equal_calls_and_other_runs_need_their_own_approvals,
                the_first_of_racing_answers_wins,
                an_expired_approval_cannot_be_answered_and_counts_as_a_no,
                an_approved_call_is_validated_again,
                an_approved_call_meets_todays_policy,
                an_approval_does_not_carry_over_to_a_new_version_of_the_tool,
                an_approval_is_spent_by_the_start_of_its_call,
                an_abort_voids_the_other_approvals_and_ends_the_run,
            );

            contract!(@topic calls:
                calls_are_listed_by_page_tool_state_and_effect_until_their_run_is_pruned,
                a_call_is_listed_once_from_the_death_of_its_process_to_its_settlement,
            );

            contract!(@topic conversations:
                a_conversation_goes_on_in_another_process_and_no_other_scope_sees_it,
                of_messages_sent_at_once_one_goes_ahead_and_the_rest_are_busy,
                a_conversation_is_pruned_only_whole,
            );

            contract!(@topic doubt:
                a_write_whose_result_was_lost_is_in_doubt_and_never_repeated,
                an_idempotent_write_is_repeated_under_the_same_key,
                reconcile_finds_a_lost_result,
                a_call_that_reconcile_finds_absent_is_made,
                a_known_failure_stays_known_across_a_crash,
                doubt_is_reconciled_again_on_each_opening,
                a_tool_whose_version_changed_is_not_repeated,
                a_tool_that_became_idempotent_is_not_repeated,
                the_host_may_retry_only_a_call_that_had_no_effect,
                a_call_settled_as_not_made_can_be_retried,
                a_call_settled_as_made_is_undone_with_the_operators_output,
            );

            contract!(@topic leases:
                one_of_many_openers_gets_the_run_and_the_rest_are_told_it_is_busy,
                a_dropped_run_can_be_opened_at_once,
                a_live_owner_keeps_the_run_past_its_lease,
                a_dead_owners_run_is_listed_as_orphaned_and_taken_over,
                an_owner_that_is_late_and_not_replaced_carries_on,
                a_run_whose_owner_is_gone_is_not_pruned,
                a_replaced_owner_neither_writes_nor_frees_its_successors_lease,
            );

            contract!(@topic operating:
                a_pruned_run_leaves_a_tombstone_that_repeats_nothing,
                an_unsettled_run_is_not_pruned,
                runs_are_listed_newest_first_by_page_scope_and_status,
                secrets_leave_the_journal_only_on_request,
            );

            contract!(@topic replay:
                a_reopened_run_replays_its_records_without_the_tools,
                resume_finishes_the_last_turn_and_the_next_dispatch_is_new,
                a_tool_does_not_run_unless_its_start_is_stored,
                a_step_stores_its_first_success_only,
                a_run_id_is_bound_to_its_request,
                taking_over_an_empty_run_leaves_its_id_free_for_the_request,
                a_position_is_bound_to_its_call_whatever_the_provider_id,
                ids_are_exact_and_scopes_never_meet,
                a_run_that_must_exist_is_not_created,
                concurrent_runs_each_keep_their_own_history,
            );

            contract!(@topic storing:
                a_write_does_not_start_if_the_run_is_cancelled_while_its_start_is_stored,
                a_step_whose_write_failed_keeps_failing,
                a_single_call_reaches_the_sinks_and_says_so_when_the_journal_fails,
                a_record_that_a_crash_kept_from_the_sinks_is_sent_on_opening_and_only_then,
                text_past_a_limit_is_stored_as_a_fingerprint,
                a_fatal_error_aborts_the_run_for_good,
            );

            contract!(@topic waits:
                an_unfit_answer_is_refused_with_every_place_and_the_wait_stays_open,
                one_wait_is_cancelled_alone_and_a_result_passes_verify,
                the_same_answer_succeeds_again_and_another_is_told_what_stands_and_kept,
                an_expired_write_is_in_doubt_and_an_expired_read_times_out,
                an_external_write_keeps_its_key_and_an_answer_races_with_the_rollback,
                an_error_for_an_answer_says_what_became_of_the_write,
                an_edit_is_what_runs_and_is_undone_and_a_masked_secret_keeps_its_value,
                an_edit_passes_every_check_again,
                the_edit_of_a_retry_replaces_the_first,
                a_yes_is_asked_again_only_if_the_call_would_now_mean_something_else,
                an_answer_from_elsewhere_releases_a_call_whose_approver_is_still_thinking,
                waits_are_listed_oldest_first_by_page_and_scope,
                a_route_that_cannot_wait_refuses_external_tools_and_waits,
            );

            contract!(@topic retrying:
                results_that_the_body_got_after_the_failure_are_given_anew,
                a_retry_that_is_refused_leaves_nothing_unfinished,
                a_ticket_in_the_error_of_an_attempt_or_an_abort_is_masked,
            );

            contract!(@topic sagas:
                a_tool_that_calls_itself_needs_one_permit,
                a_change_is_not_taken_where_the_old_path_has_results_left,
                a_saga_waits_for_a_ticket_and_an_approval_in_other_processes_and_repeats_nothing,
                an_answer_that_comes_before_the_body_awaits_it_is_kept,
                steps_and_sleeps_replay_and_fail_on_any_other_tool,
                an_inner_call_meets_policy_and_caps_and_the_outer_approval_covers_none,
                a_retry_replays_and_makes_again_only_what_had_no_effect_under_the_same_key_and_ticket,
                a_transient_error_of_the_body_is_retried_by_its_policy,
                a_suspended_body_starts_nothing_from_a_destructor_or_a_task,
                a_failed_journal_suspends_the_body_and_ends_nothing,
                doubt_never_reaches_the_body_which_goes_on_once_it_is_settled,
                a_race_is_replayed_as_it_went_and_a_dropped_call_runs_on_or_is_cancelled,
                the_branches_of_a_race_may_be_polled_in_any_order,
                an_answer_in_time_beats_a_timer_however_late_the_run_is_resumed,
                other_code_parks_the_run_before_any_effect_and_code_that_fits_resumes_it,
                a_failed_body_undoes_its_calls_also_across_a_crash_and_the_run_goes_on,
                a_runs_rollback_reaches_every_depth_and_runs_no_body,
                depth_and_the_number_of_inner_calls_have_limits,
            );

            contract!(@topic resuming:
                a_settlement_makes_a_run_go_on,
                replaying_an_earlier_turn_does_not_use_up_the_answer_for_a_later_one,
                a_run_that_ends_with_an_error_is_not_handed_over_again,
                an_answer_makes_a_run_that_opted_in_go_on_once_on_one_of_the_replicas,
                closing_a_run_never_clears_a_mark_that_it_has_not_read,
                a_timer_and_a_dead_owner_make_a_run_go_on,
                a_run_that_keeps_failing_is_tried_less_often_and_shown_as_such,
            );

            contract!(@topic rollback:
                another_process_undoes_newest_first_and_only_once,
                the_mark_alone_stops_dispatch_and_voids_approvals,
                an_undo_whose_result_was_lost_is_in_doubt_until_settled,
                an_idempotent_undo_is_repeated_under_its_own_key,
                a_failed_undo_is_passed_over_and_tried_again_later,
                a_lost_call_is_reconciled_before_it_is_undone,
                a_lost_call_that_is_absent_is_neither_made_nor_undone,
                a_call_in_doubt_is_undone_only_once_it_is_known_to_be_made,
                a_changed_tool_does_not_undo_the_old_ones_call,
            );
        }
    };
    (@topic $topic:ident: $($test:ident,)*) => {
        $(#[tokio::test]
        async fn $test() {
            crate::contract::$topic::$test(site().await, crate::shop::Shop::default()).await;
        })*
    };
}
