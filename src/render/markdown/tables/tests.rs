use proptest::collection::vec;
use proptest::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::narrow_tables;

#[test]
fn a_narrow_table_becomes_an_aligned_code_block() {
    let text = "Sizes:\n\n| File | KB |\n|---|--:|\n| `日本.rs` | 5 |\n| **b** | 120 |\n\nDone.";
    let grid = "```\nFile      KB\n-------  ---\n日本.rs    5\nb        120\n```";
    assert_eq!(narrow_tables(text), format!("Sizes:\n\n{grid}\n\nDone."));
}

#[test]
fn a_wide_table_becomes_records() {
    let text = "| Command | What it does |\n|-|-|\n| `a \\| b` | Feeds the output of one<br>to the *other* |\n| c | |\n";
    let records =
        "**Command:** `a | b`\n**What it does:** Feeds the output of one to the *other*\n\n**Command:** c\n";
    assert_eq!(narrow_tables(text), records);
}

#[test]
fn links_stay_out_of_code_blocks() {
    assert_eq!(narrow_tables("| Doc |\n|-|\n| [a](b) |"), "**Doc:** [a](b)");
}

#[test]
fn a_table_stays_in_its_quote_or_list_item() {
    assert_eq!(narrow_tables("> | a |\n> |-|\n> | b |\n"), "> ```\n> a\n> -\n> b\n> ```\n");
    assert_eq!(narrow_tables("- x\n\n  | a |\n  |-|\n"), "- x\n\n  ```\n  a\n  -\n  ```\n");
}

#[test]
fn fenced_and_ragged_tables_are_untouched() {
    for text in
        ["```md\n\n| a |\n|-|\n| b |\n\n```\n", "<details>\n~~~\n\n| a |\n|-|\n", "| a |\n|-|\n| b | c |\n"]
    {
        assert_eq!(narrow_tables(text), text);
    }
}

proptest! {
    #[test]
    fn every_cell_survives_and_a_grid_fits(rows in (1..5usize).prop_flat_map(|n| vec(vec("[a-z漢]{1,14}", n), 1..5))) {
        let mut lines: Vec<_> = rows.iter().map(|row| format!("| {} |", row.join(" | "))).collect();
        lines.insert(1, "|-".repeat(rows[0].len()) + "|");
        let narrowed = narrow_tables(&lines.join("\n"));
        prop_assert!(!narrowed.contains('|'));
        prop_assert!(rows.iter().flatten().all(|cell| narrowed.contains(cell)));
        prop_assert!(!narrowed.starts_with("```") || narrowed.lines().all(|line| line.width() <= 40));
    }

    #[test]
    fn no_word_is_lost_from_a_malformed_table(
        text in "(> |- )?(\\| a \\| b \\|\n(> |  )?\\|-\\|-\\|\n)?([|`*\\\\ >\té\r\n-]|word|<br>|\n\\|-\\|\n){0,40}",
    ) {
        prop_assert!(narrow_tables(&text).matches("word").count() >= text.matches("word").count());
    }
}
