//! The OpenTelemetry conventions for the Model Context Protocol.

use super::prelude::*;

pub const DIALECT: Dialect = Dialect {
    key_marks: &["mcp.method.name"],
    signs: &["mcp.method.name"],
    kind: |reading| (reading.attribute("mcp.method.name")? == "tools/call").then_some(Kind::Tool),
    bare_keys: &[(ToolName, &["mcp.tool.name"])],
    content: &["mcp.request.argument.*", "mcp.response.value", "mcp.tool.result.content"],
    ..Dialect::EMPTY
};
