//! Reading an array section's steps from its source text, which clang passes under `-g`.

use std::collections::HashMap;

/// What the entries tell of one dimension.
pub(super) struct Known {
    pub(super) lower: usize,
    pub(super) length: usize,
    pub(super) step: Option<usize>,
}

/// The step of each dimension of a section such as `a[lo:n:2][0:3]`, or `None` where it depends on
/// a value that is not at hand. A variable's value is at hand if it is also one of the `known` parts.
pub(super) fn steps(text: &str, known: &[Known]) -> Option<Vec<Option<usize>>> {
    let mut dimensions = Vec::from_iter(brackets_from_last(text).take(known.len()).map(parts));
    if dimensions.len() < known.len() {
        return None;
    }
    dimensions.reverse();
    let mut variables = HashMap::new();
    for (parts, known) in dimensions.iter().zip(known) {
        let values = [Some(known.lower), Some(known.length), known.step];
        variables
            .extend(parts.iter().zip(values).filter_map(|(part, value)| Some((*part, value?))));
    }
    let step = |parts: &Vec<&str>| match parts.get(2) {
        None | Some(&"") => Some(1),
        Some(text) => evaluate(text, &variables),
    };
    Some(dimensions.iter().map(step).collect())
}

/// How many dimensions a section has, from its first pair of brackets with a colon onwards.
pub(super) fn dimension_count(text: &str) -> usize {
    let is_section = |inside: &str| !inside.contains("::") && parts(inside).len() > 1;
    let sections = brackets_from_last(text).zip(1..).filter(|(inside, _)| is_section(inside));
    sections.last().map_or(1, |(_, count)| count)
}

/// The insides of the pairs of brackets that `text` ends in, the last first.
fn brackets_from_last(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let before_close = text.trim_end().strip_suffix(']')?;
        let mut depth = 1;
        let open = before_close.rfind(|letter| {
            depth += i32::from(letter == ']') - i32::from(letter == '[');
            depth == 0
        })?;
        text = &before_close[..open];
        Some(&before_close[open + 1..])
    })
}

/// Splits `lower:length:step` at the colons that belong to no `?:` and no `::`.
fn parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut conditions) = (Vec::new(), 0, 0, 0);
    let starts_name = |rest: &str| rest.starts_with(|it: char| it.is_alphabetic() || it == '_');
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        let ends_in_name = || starts_name(text[..at].rsplit([' ', ':']).next().unwrap_or(""));
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ if depth > 0 => {}
            '?' => conditions += 1,
            ':' if ends_in_name() && text[at..].strip_prefix("::").is_some_and(starts_name) => {
                // `a::b` is also a section from `a` with step `b`. Taken as a name, it is unknown.
                if parts.is_empty() && !text[at + 2..].contains(':') {
                    return vec!["", "", text];
                }
                letters.next();
            }
            ':' if conditions > 0 => conditions -= 1,
            ':' => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    parts
}

/// The value of sums and products of literals and known variables.
fn evaluate(text: &str, variables: &HashMap<&str, usize>) -> Option<usize> {
    let text = text.trim();
    // The loosest operator, and of those the last, is applied last.
    for operators in ["+-", "*/%"] {
        let mut depth = 0;
        let found = text.rfind(|letter| {
            depth += i32::from(letter == ')') - i32::from(letter == '(');
            depth == 0 && operators.contains(letter)
        });
        if let Some(at) = found {
            let left = evaluate(&text[..at], variables)?;
            let right = evaluate(&text[at + 1..], variables)?;
            return match &text[at..=at] {
                "+" => left.checked_add(right),
                "-" => left.checked_sub(right),
                "*" => left.checked_mul(right),
                "/" => left.checked_div(right),
                _ => left.checked_rem(right),
            };
        }
    }
    if let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        return evaluate(inner, variables);
    }
    let is_name = !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_');
    // clang prints every integer literal in decimal.
    let literal = text.trim_end_matches(['U', 'L']).parse().ok();
    literal.or_else(|| variables.get(text).copied().filter(|_| is_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The outer step of a section whose entries say `[1:2][3:4:5]`.
    fn outer_step(text: &str) -> Option<usize> {
        let known = [
            Known { lower: 1, length: 2, step: None },
            Known { lower: 3, length: 4, step: Some(5) },
        ];
        steps(text, &known)?[0]
    }

    #[test]
    fn constant_steps_are_evaluated() {
        assert_eq!(outer_step("a[1:2:7][3:4:5]"), Some(7));
        assert_eq!(outer_step("p->a[x[0]][1U:2:(1 + 2) * 2UL - 8 / 4][3:4:5]"), Some(4));
        assert_eq!(outer_step("a[n > 0 ? 1 : 2:2:3][3:4:5]"), Some(3));
        assert_eq!(outer_step("a[box::low:2:3][3:4:5]"), Some(3));
        assert_eq!(outer_step("a[1::3][3:4:5]"), Some(3));
        assert_eq!(outer_step("a[1:2][3:4:5]"), Some(1));
    }

    #[test]
    fn a_variable_step_is_known_only_from_another_part() {
        assert_eq!(outer_step("a[1:2:s][3:4:s]"), Some(5));
        assert_eq!(outer_step("a[1:n:2 * n][3:4:5]"), Some(4));
        for text in [
            "a[1:2:s][3:4:t]",
            "a[i++:2:i++][3:4:5]",
            "a[1:2:1 / 0][3:4:5]",
            "a[k::s][3:4:5]",
            "a]",
            "",
        ] {
            assert_eq!(outer_step(text), None, "{text}");
        }
    }
}
