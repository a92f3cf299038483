use serde_json::json;

use super::*;
use crate::tools::AllTools;
use crate::turn::Tools;

fn settled(tool: Tool, written: Value) -> Result<Value, String> {
    Ok(settle(AllTools.accepted(tool), &written.to_string())?.arguments.parse().unwrap())
}

fn encoded(value: Value) -> Value {
    value.to_string().into()
}

#[test]
fn a_call_is_read_however_it_is_wrapped_and_spelled() {
    let asked = json!({"questions": [{"question": "q", "options": [{"label": "[1]"}]}]});
    let inner = json!([{"question": "q", "options": encoded(json!([{"label": "[1]"}]))}]);
    for (tool, written, expected) in [
        (Tool::Read, encoded(json!({"path": "f"})), json!({"path": "f"})),
        (Tool::Read, encoded(encoded(json!({"filePath": "f"}))), json!({"path": "f"})),
        (Tool::TodoRead, json!(null), json!({})),
        (Tool::Question, json!({"questions": encoded(inner)}), asked),
        (Tool::Write, json!({"contents": "[1]"}), json!({"content": "[1]"})),
        (Tool::SpawnAgent, json!({"write_scope": "[ab]/*"}), json!({"write_scope": "[ab]/*"})),
        (Tool::SpawnAgent, json!({"write_scope": "[\"a\"]"}), json!({"write_scope": ["a"]})),
        (Tool::SpawnAgent, json!({"subagent_type": "a"}), json!({"agent": "a"})),
        (
            Tool::Edit,
            json!({"old_string": "a", "newText": "", "newString": null, "replace_all": true}),
            json!({"oldString": "a", "newString": "", "replaceAll": true}),
        ),
        (Tool::RunCommand, json!({"cwd": "", "workdir": "a"}), json!({"cwd": "a"})),
        (
            Tool::RunCommand,
            json!({"cwd": "a", "workdir": "", "directory": "a"}),
            json!({"cwd": "a"}),
        ),
        (Tool::RunCommand, json!({"env": {}, "shell": "", "args": [], "user": null}), json!({})),
    ] {
        assert_eq!(settled(tool, written.clone()), Ok(expected), "{written}");
    }
}

#[test]
fn every_tool_takes_its_own_arguments_and_refuses_another() {
    for &tool in Tool::ALL {
        let spec = AllTools.advertised(tool);
        let names = Names(&spec.parameters).advertised();
        let mut call: Value = names.iter().map(|&name| (name, "x")).collect();
        assert_eq!(settled(tool, call.clone()), Ok(call.clone()));
        call["dry_run"] = false.into();
        let refusal = settled(tool, call).unwrap_err();
        assert!(refusal.contains("unknown argument `dry_run`"), "{refusal}");
        assert!(refusal.contains(&names.join(", ")), "{refusal}");
    }
}

#[test]
fn a_refusal_says_what_is_wrong_and_where() {
    let nested = json!({"questions": [{"question": "q", "options": [{"value": 1}]}]});
    let many: Value = (0..7).map(|number| (format!("a{number}"), 1)).collect();
    for (tool, written, problem) in [
        (Tool::Question, nested, "`value` in `options`*the known ones are label, description"),
        (Tool::RunCommand, json!({"cwd": "a", "workdir": "b"}), "`cwd` is given twice"),
        (Tool::RunCommand, json!({"timeout": 5000}), "`timeout`*timeout_seconds"),
        (Tool::PlanExit, many, "`a4` and 2 more*it takes none"),
        (Tool::Read, json!(["f"]), "expected one JSON object"),
        (Tool::Read, json!("f"), "expected one JSON object"),
    ] {
        let refusal = settled(tool, written).unwrap_err();
        assert!(problem.split('*').all(|part| refusal.contains(part)), "{refusal}");
    }
}

#[test]
fn a_servers_schema_decides_what_is_unwrapped() {
    let list = json!({"type": "array"});
    for (schema, is_unwrapped) in [
        (list.clone(), true),
        (json!({"type": ["array", "null"]}), true),
        (json!({"anyOf": [{"$ref": "#/$defs/list"}, {"type": "null"}]}), true),
        (json!({"anyOf": [list, {"type": "string"}]}), false),
        (json!({"anyOf": [list, {}]}), false),
        (json!({"type": "object"}), false),
        (json!({"$ref": "#/properties/a"}), false),
        (json!(true), false),
    ] {
        let parameters =
            json!({"type": "object", "properties": {"a": schema}, "$defs": {"list": list}});
        let spec = ToolSpec { name: "s__t".into(), description: String::new(), parameters };
        let settled = settle(&spec, r#"{"a":"[1]","other":""}"#).unwrap().arguments;
        let a = if is_unwrapped { "[1]" } else { r#""[1]""# };
        assert_eq!(settled, format!(r#"{{"a":{a},"other":""}}"#), "{schema}");
    }
}
