//! What an operator is told and offered, over every state that a few happenings can put an order in.

use paylatch_domain::rules::operations::{
    previews::{self, CaseEffect},
    resolving::{self, Resolve},
    summary::{self, Remark, Told},
};

use crate::prelude::*;

const HAPPENINGS: [fn(&mut World); 14] = [
    |world| drop(world.hear(succeeded("A", 1))),
    |world| drop(world.hear(succeeded("B", 2))),
    |world| drop(world.hear(reported("C", success(Some("8 USD"), "8 USD"), 3))),
    |world| drop(world.run(|draft| checkout::cancel_order(draft, &id("pl_1"), FencingToken(9)))),
    |world| drop(world.deliver()),
    |world| world.next(Deliver).map(|_| world.claim(Deliver)).into_iter().for_each(|claimed| fail(world, claimed)),
    |world| drop(world.refund("r", 500)),
    |world| drop(world.next(SendRefund).map(|_| world.answer(SendRefund, refused()))),
    |world| drop(world.hear(refunded("R", "A", "19.99 USD"))),
    |world| drop(world.hear(refunded("S", "B", "5 USD"))),
    |world| drop(world.hear(disputed("D", "A", None))),
    |world| drop(world.hear(disputed("D", "A", Some(DisputeOutcome::Lost)))),
    |world| world.traits().sends_refunds = false,
    |world| {
        world
            .reasons()
            .iter()
            .take(1)
            .for_each(|reason| drop(crate::resolving::resolve(world, *reason, Action::Dismiss, None)))
    },
];

fn fail(world: &mut World, claimed: Claimed) {
    if let Claimed::Job(job) = claimed {
        world.finish(&job, error());
    }
}

/// Every state that up to four different happenings lead to, in any order.
fn each_state(check: &mut impl FnMut(&World)) {
    fn walk(world: &World, seen: &mut Vec<usize>, check: &mut impl FnMut(&World)) {
        check(world);
        for (index, happen) in HAPPENINGS.iter().enumerate() {
            if seen.len() == 4 || seen.contains(&index) {
                continue;
            }
            let mut next = world.clone();
            happen(&mut next);
            // A callback that only waits for its payment changes nothing that an operator sees.
            let is_same =
                next.table == world.table && next.policy.accounts[0].traits == world.policy.accounts[0].traits;
            if !is_same && next.waiting_events() == 0 {
                seen.push(index);
                walk(&next, seen, check);
                seen.pop();
            }
        }
    }
    walk(&World::with_order(), &mut Vec::new(), check);
}

fn booked(world: &World, kind: EntryKind, attempt: Option<&str>) -> u64 {
    let entries = world.all::<Entry>().into_iter().filter(|entry| entry.kind == kind);
    entries
        .filter(|entry| attempt.is_none_or(|attempt| entry.provider_ref == attempt))
        .map(|entry| entry.amount.minor())
        .sum()
}

#[test]
fn the_summary_agrees_with_the_ledger_the_cases_and_the_webhooks() {
    let mut kinds = std::collections::HashSet::new();
    each_state(&mut |world| {
        let (order, filed) = (world.order(), Vec::from_iter(world.table.values().map(|stored| stored.item.clone())));
        let remarks = summary::of(&order, &filed);
        let total =
            |amount: fn(&Remark) -> Option<Money>| remarks.iter().filter_map(amount).map(Money::minor).sum::<u64>();
        let count = |is: fn(&Remark) -> bool| remarks.iter().filter(|remark| is(remark)).count();
        kinds.extend(remarks.iter().map(std::mem::discriminant));

        let open_cases = world.all::<Case>().iter().filter(|case| case.resolution.is_none()).count();
        assert_eq!(
            count(|one| matches!(one, Remark::OpenCase(..) | Remark::RefundByHand(..))),
            open_cases,
            "{remarks:?}"
        );
        assert_eq!(
            count(|one| matches!(one, Remark::Paid(..))),
            usize::from(booked(world, EntryKind::Payment, None) > 0)
        );
        let charged_back = total(|one| if let Remark::ChargedBack(amount) = one { Some(*amount) } else { None });
        assert_eq!(charged_back, booked(world, EntryKind::DisputeLost, None));
        let refunded = total(|one| if let Remark::Refunded { amount, .. } = one { Some(*amount) } else { None });
        let its_refund = order.payment.as_ref().map(|payment| if payment.attempt == id("A") { "R" } else { "S" });
        assert_eq!(refunded, its_refund.map_or(0, |name| booked(world, EntryKind::Refund, Some(name))), "{remarks:?}");
        let sent_back = total(|one| if let Remark::SurplusRefunded(amount) = one { Some(*amount) } else { None });
        assert_eq!(refunded + sent_back, booked(world, EntryKind::Refund, None), "{remarks:?}");
        let on_its_way = total(|one| {
            if let Remark::Refunding(amount) | Remark::RefundByHand(amount, _) = one { Some(*amount) } else { None }
        });
        assert_eq!(on_its_way, order.reserved_minor());
        let has_heard = world
            .tasks(Deliver)
            .iter()
            .any(|task| task.work.topic() == Some(Topic::PaymentSucceeded) && task.is_finished());
        assert_eq!(count(|one| matches!(one, Remark::Paid(_, Told::Accepted))), usize::from(has_heard));

        let net: i64 = world.all::<Entry>().iter().map(Entry::signed_minor).sum();
        let is_untouched = order.refunds.is_empty() && order.disputes.is_empty() && open_cases == 0;
        assert_eq!(summary::is_all_well(&remarks), has_heard && is_untouched && net == 1999, "{remarks:?}");
        assert!(remarks.is_sorted_by_key(|remark| !remark.needs_a_person()));
    });
    assert!(kinds.len() >= 11, "{}", kinds.len());
}

#[test]
fn each_action_is_offered_exactly_when_it_works_and_moves_the_amount_that_it_names() {
    let operator = Operator { name: id("a"), role: Role::Admin, max_refund: None };
    let mut kinds = std::collections::HashSet::new();
    each_state(&mut |world| {
        let preview = world.clone().run(|draft| previews::refund(draft, &id("pl_1"), None));
        let mut after = world.clone();
        let refund = after.refund("all", 0);
        assert_eq!(preview.clone().map(|preview| preview.left), refund.map(|refund| refund.amount));
        let is_sent = after.tasks(SendRefund).len() > world.tasks(SendRefund).len();
        assert_eq!(preview.is_ok_and(|preview| !preview.is_by_hand), is_sent);

        for case in world.all::<Case>().into_iter().filter(|case| case.matter.is_some()) {
            for action in [Action::Accept, Action::Refund, Action::Dismiss] {
                let mut after = world.clone();
                let effect = after.run(|draft| previews::resolution(draft, &operator, &case.key, action, None));
                assert!(after.table == world.table);
                let reference = (case.reason == Reason::RefundByHand && action == Action::Refund).then(|| id("tx"));
                let request = Resolve {
                    case: case.key.clone(),
                    action,
                    note: "n".into(),
                    reference,
                    amount_minor: None,
                    order_no: None,
                    token: FencingToken(77),
                };
                assert_eq!(after.run(|draft| resolving::resolve(draft, &request)).is_ok(), effect.is_ok());
                let Ok(effect) = effect else { continue };
                let grew = |amount: fn(&World) -> u64| amount(&after) as i64 - amount(world) as i64;
                let moved = [
                    grew(|world| booked(world, EntryKind::Payment, None)),
                    grew(|world| booked(world, EntryKind::Refund, None)),
                    grew(|world| {
                        world
                            .order()
                            .refunds
                            .iter()
                            .filter(|one| one.state == RefundState::Reserved)
                            .map(|one| one.amount.minor())
                            .sum()
                    }),
                ];
                let minor = |amount: &Money| amount.minor() as i64;
                let expected = match &effect {
                    CaseEffect::Counts { total, shortfall, is_paid: true, .. } => {
                        assert_eq!(minor(total) + shortfall.as_ref().map_or(0, minor), 1999);
                        [minor(total), 0, 0]
                    }
                    CaseEffect::Refunds { amount, .. } => [0, 0, minor(amount)],
                    CaseEffect::BooksTransfer(amount) => [0, minor(amount), -minor(amount)],
                    CaseEffect::FailsRefund(amount) => [0, 0, -minor(amount)],
                    _ => [0; 3],
                };
                assert_eq!(moved, expected, "{effect:?}");
                kinds.insert(std::mem::discriminant(&effect));
            }
        }
    });
    assert!(kinds.len() >= 6, "{}", kinds.len());
}
