//! The shim's hooking machinery, on a class of the test's own.

use std::process::Command;

use once_cell::sync::Lazy;

static PROGRAM: Lazy<String> = Lazy::new(|| {
    let program = format!("{}/hooks", env!("CARGO_TARGET_TMPDIR"));
    let mut compiler = Command::new("g++");
    compiler
        .current_dir(testkit::project_dir())
        .args(["-std=c++17", "-O2", "-fno-strict-aliasing", "-Wall", "-Wextra", "-Werror"])
        .args(["-Ishim", "tests/shim/hooks.cc", "shim/common/chain.cc", "shim/common/vtable.cc"])
        .args(["-ldl", "-o", &program]);
    assert!(compiler.status().unwrap().success(), "{compiler:?}");
    program
});

#[track_caller]
fn assert_passes(case: &str) {
    let output = Command::new(&*PROGRAM).arg(case).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn parts_see_a_call_in_their_order_whenever_they_came_and_leave_the_slot_as_it_was() {
    assert_passes("order");
}

#[test]
fn an_override_for_one_object_follows_the_hooks_that_its_class_gets_later() {
    assert_passes("later_hook");
}

#[test]
fn an_override_that_is_used_twice_is_harmless() {
    assert_passes("twice");
}

#[test]
fn a_hook_that_stayed_in_an_unloaded_engine_is_not_taken_for_the_servers_own() {
    assert_passes("engine_returns");
}
