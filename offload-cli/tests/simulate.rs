//! `offloadctl simulate`, as a user runs it.

use serde_json::{Value, json};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};

const SAMPLE: &str = include_str!("sample.csv");

fn run(trace: &Path, options: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_offloadctl"));
    command.arg("simulate").arg(trace).args(options).output().unwrap()
}

fn run_on(contents: impl AsRef<[u8]>, options: &[&str]) -> Output {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    run(file.path(), options)
}

fn outcome(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn the_sample_gives_these_results() {
    let expected = json!({
        "version": 1, "backing": "virtual", "budget_bytes": null, "passes": 1, "allocations": 4,
        "peak_live_bytes": 12 << 20, "peak_reserved_bytes": 14 << 20, "backing_calls": 3,
        "last_pass_calls": 3, "completed": true, "failed_line": null, "failed_pass": null,
    });
    assert_eq!(outcome(&run_on(SAMPLE, &["--json"])), expected);
    let text = String::from_utf8(run_on(SAMPLE, &[]).stdout).unwrap();
    assert!(text.contains("peak reserved  14680064 bytes (14.00 MiB), 1.167 × live"), "{text}");
}

#[test]
fn passes_repeat_the_trace_on_one_pool() {
    let result = outcome(&run_on(SAMPLE, &["--json", "--passes", "3"]));
    let fields = ["passes", "backing_calls", "last_pass_calls"].map(|name| result[name].as_u64());
    assert_eq!(fields, [3, 3, 0].map(Some));
    let text = String::from_utf8(run_on(SAMPLE, &["--passes", "3"]).stdout).unwrap();
    assert!(text.contains("backing calls  3, 0 in the last pass"), "{text}");
    for passes in ["0", "10001", "many"] {
        assert_eq!(run_on(SAMPLE, &["--passes", passes]).status.code(), Some(2));
    }
}

#[test]
fn a_budget_that_cannot_be_kept_names_the_line_and_exits_with_one() {
    assert!(run_on(SAMPLE, &["--budget", "12MiB"]).status.success());
    let output = run_on(SAMPLE, &["--budget", "10MiB", "--backing", "chunked", "--json"]);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        (&outcome(&output)["completed"], &outcome(&output)["failed_line"]),
        (&json!(false), &json!(3))
    );
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("line 3: out of memory: 3145728 bytes")
    );
}

#[test]
fn files_are_read_as_people_save_them() {
    let utf16 = format!("\u{FEFF}{}", SAMPLE.replace(',', "\t"));
    let variants: [Vec<u8>; 17] = [
        format!("{SAMPLE}Total,,,15729640\n").into(),
        format!("{SAMPLE}\nGrand total:,,,\n,,,15729640\n").into(),
        SAMPLE.replace("scratch", "Subtotal,,,11534336\nscratch").into(),
        SAMPLE.replace("scratch", "# it's big, \"very big\n\"# a, b\",,,\n\"#3\"").into(),
        SAMPLE.replace("scratch", "sum").replace("gradients", "total_loss").into(),
        format!("# 2026,12,29,1\n{SAMPLE}# version 1.2.3, of 2026, 4.5.6\n").into(),
        "lower,upper,size\n0,10,8388608\n#0,9,77\n1,5,3145728\n2,3,1000\n5,9,4194304".into(),
        // As a program that was killed leaves it.
        "lower,upper,size\n0,999999999999,8388608\n01,000000000005,3145728\n2,3,1000\n5,9,4194304"
            .into(),
        format!("\u{FEFF}{}", SAMPLE.replace('\n', "\r\n")).into(),
        SAMPLE.replace('\n', "\r").into(),
        format!("sep=;\nA \"trace; of size\n;;\n\n{}\n;;;\n", SAMPLE.replace(',', " ; ")).into(),
        SAMPLE.to_uppercase().trim_end().into(),
        SAMPLE.replace("8388608", "\"8,388,608\"").replace(",1000", ",1000.0,").into(),
        SAMPLE.replace("scratch", "\n# a comment\nid,lower,upper,size\n\"two\nlines\"").into(),
        b"Size;note;Upper;Lower\n8.388.608;caf\xE9;10;0\n3145728;;5;1\n1.000;;3;2\n4194304;;9;5"
            .into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let expected = outcome(&run_on(SAMPLE, &["--json"]));
    for variant in variants {
        assert_eq!(outcome(&run_on(&variant, &["--json"])), expected, "{}", variant.escape_ascii());
    }
}

#[test]
fn a_bad_row_gets_its_line_number_and_cause() {
    let with_row =
        |row: &str| format!("title\r\n\r\n{}\r\n\r\n{row}\r\nlast,1,2,3", SAMPLE.trim_end());
    for (contents, message) in [
        (with_row("x,1,2,big"), "line 9: size \"big\" is not a whole number"),
        (with_row("x,1,2"), "line 9: size is missing"),
        (with_row("x,1,2,-4"), "line 9: size -4 is negative"),
        (with_row("x,7,2,4"), "line 9: the block is freed at 2, before it is allocated at 7"),
        (with_row("x,1,2,1,024"), "line 9: it has 5 fields, and the header has 4"),
        (with_row("x,1,2,1.024"), "line 9: size \"1.024\" is ambiguous"),
        (with_row("x,1,2,1.07E+09"), "line 9: size \"1.07E+09\" is in scientific notation"),
        (with_row("x,1,2,18446744073709551615"), "line 9: past the limits"),
        ("lower,upper,size,id\n1,2,3,\"a\n4,5,6,b\n".into(), "line 2: a quote is never closed"),
        (
            with_row("#old,1,2,3"),
            "line 9: it may be a comment, or a block whose name starts with #",
        ),
        (with_row("#1,0,\"5,000\",\"1,000\""), "line 9: it may be a comment, or a block"),
        (with_row("Total,8,27,15729640"), "line 9: it may be a row of totals, or a block"),
        (
            SAMPLE.replace("weights", "Total,8,27,15729640\nweights"),
            "line 2: it may be a row of totals",
        ),
        (with_row("#3,0,5,4 KiB"), "line 9: it may be a comment, or a block"),
        (with_row("#N/A,#N/A,#N/A,4096"), "line 9: lower \"#N/A\" is not a whole number"),
        (with_row("sum,1,,64"), "line 9: upper is missing"),
        (with_row(",,,64"), "line 9: lower is missing"),
        (with_row("\"a,1,2,3\n\"b,1,2,3"), "line 9: a quote is never closed"),
        ("lower,upper,size,id\n0,9,1,\"a\n0,9,2,b\n0,9,4,\"c\n".into(), "line 2: a quote is never"),
        ("lower,upper,size\n#N/A,2,3\n".into(), "line 2: lower \"#N/A\" is not a whole number"),
        ("0,1,5\nlower,upper,size\n2,3,4\n".into(), "line 1: it may be a title or a block"),
        ("lower,upper,size\n# live blocks follow at the end\n".into(), "line 2: the program that"),
        (SAMPLE.chars().flat_map(|it| [it, '\0']).collect(), "UTF-16 without its byte-order mark"),
        ("id,lower,upper,bytes\n".into(), "line 1: the header has no column named size"),
        ("size,lower,upper,size\n".into(), "line 1: two columns are named size"),
        (String::new(), "is a header with the columns lower, upper and size"),
    ] {
        let output = run_on(contents, &[]);
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{message}: {output:?}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    }
}

#[test]
fn a_block_is_not_taken_for_a_total_because_of_its_size() {
    for last in ["running_sum_f64,2,4,200", "totals_buffer,2,4,200", ",1,6,200"] {
        let output =
            run_on(format!("name,lower,upper,size\na,0,3,100\nb,1,3,100\n{last}"), &["--json"]);
        assert_eq!(outcome(&output)["peak_live_bytes"], 400, "{last}");
    }
}

#[test]
fn the_page_never_replaces_the_trace() {
    let folder = tempfile::tempdir().unwrap();
    let [trace, soft, hard] = ["a.csv", "soft", "hard"].map(|name| folder.path().join(name));
    std::fs::write(&trace, SAMPLE).unwrap();
    std::os::unix::fs::symlink(&trace, &soft).and(std::fs::hard_link(&trace, &hard)).unwrap();
    for (input, page) in
        [(&*trace, &trace), (&trace, &soft), (&soft, &hard), (Path::new("-"), &trace)]
    {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offloadctl"));
        command.arg("simulate").arg(input).arg("--html").arg(page);
        let output = command.stdin(std::fs::File::open(&trace).unwrap()).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("would overwrite the trace"));
        assert_eq!(output.status.code(), Some(2));
        assert_eq!(std::fs::read_to_string(page).unwrap(), SAMPLE);
    }
}

#[test]
fn missing_and_oversized_files_are_refused() {
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(1 << 40).unwrap();
    for (path, message) in
        [(Path::new("absent.csv"), "absent.csv: cannot read it"), (huge.path(), "512 MiB")]
    {
        let output = run(path, &[]);
        assert!(
            output.status.code() == Some(2)
                && String::from_utf8_lossy(&output.stderr).contains(message)
        );
    }
}

#[test]
fn frees_come_first_at_equal_times_and_empty_lifetimes_take_nothing() {
    let output = run_on("lower,upper,size\n1,2,700\n-1,1,900\n1,1,5000\n0,1,0\n", &["--json"]);
    assert_eq!(outcome(&output)["peak_live_bytes"], 900);
}

#[test]
fn recorded_workloads_need_less_than_pytorch_and_fit_a_tenth_above_their_peak() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/traces");
    let baselines = std::fs::read_to_string(folder.join("baselines.csv")).unwrap();
    assert_eq!(baselines.lines().count(), 4);
    for row in baselines.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
        let (trace, [live, pytorch]) =
            (folder.join(row[0]), [1, 3].map(|at| row[at].parse::<u64>().unwrap()));
        for backing in ["virtual", "chunked"] {
            let result = outcome(&run(&trace, &["--json", "--backing", backing, "--passes", "30"]));
            assert_eq!(
                (&result["peak_live_bytes"], &result["last_pass_calls"]),
                (&json!(live), &json!(0))
            );
            assert!(result["peak_reserved_bytes"].as_u64().unwrap() < pytorch, "{row:?}: {result}");
        }
        let budget = (live + live / 10).to_string();
        assert!(run(&trace, &["--budget", &budget, "--passes", "10"]).status.success());
    }
}
