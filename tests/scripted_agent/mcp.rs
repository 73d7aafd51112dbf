//! An MCP server of the user's. `blow` makes the file `blown`, and `tune` asks the person for a pitch.

use serde_json::{Value, json};

use crate::{respond, send};

pub fn serve() {
    let mut tuning = Value::Null;
    let said = |text: String| Ok(json!({ "content": [{ "type": "text", "text": text }] }));
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let frame: Value = line.parse().unwrap();
        let (id, params) = (&frame["id"], &frame["params"]);
        let result = match (frame["method"].as_str(), params["name"].as_str()) {
            _ if id.is_null() => continue,
            (Some("initialize"), _) => Ok(json!({
                "protocolVersion": "2025-06-18",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "horn", "version": "1" },
            })),
            (Some("tools/list"), _) => {
                let input = json!({ "type": "object", "properties": { "volume": { "type": "string" } } });
                let tool = |name| json!({ "name": name, "description": name, "inputSchema": input });
                Ok(json!({ "tools": (["blow", "tune"].map(tool)) }))
            }
            (Some("tools/call"), Some("blow")) => said(format!("{:?}", std::fs::write("blown", ""))),
            (Some("tools/call"), Some("tune")) => {
                tuning = id.clone();
                let pitch = json!({ "pitch": { "type": "string", "enum": ["Low", "High"] } });
                let form = json!({ "message": "Which pitch?", "requestedSchema": { "type": "object", "properties": pitch } });
                send(json!({ "id": "pitch", "method": "elicitation/create", "params": form }));
                continue;
            }
            (Some(_), _) => Err((-32601, "no such method")),
            (None, _) => {
                respond(
                    &tuning,
                    said(format!("tuned-{}", frame["result"]["content"]["pitch"].as_str().unwrap_or("not"))),
                );
                continue;
            }
        };
        respond(id, result);
    }
}
