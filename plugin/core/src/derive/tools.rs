//! The run's tool calls, in order.

use foldhash::HashMap;

use super::calls::Call;
use super::tree::Tree;
use crate::facts::ToolCall;
use crate::ids::Digest;
use crate::name::Name;

const MAX_PATH_CHARS: usize = 256;

pub struct Tool {
    /// The outermost first. Empty when only a model's request shows the call.
    pub spans: Vec<usize>,
    pub call: ToolCall,
    pub failed: bool,
}

pub fn tools(tree: &Tree<'_>, calls: &[Call<'_>]) -> Vec<Tool> {
    let mut tools = merged(tree);
    let requests =
        calls.iter().flat_map(|call| call.requested_tools.iter().map(|tool| (tree.nodes[call.spans[0]].start, tool)));
    if tools.is_empty() {
        return requests.map(|(_, call)| Tool { spans: Vec::new(), call: call.clone(), failed: false }).collect();
    }
    let requests = Requests::new(requests.collect());
    let mut order = Vec::with_capacity(tools.len());
    for tool in &mut tools {
        let start = tree.nodes[tool.spans[0]].start;
        let by_id = tool.call.call_id.and_then(|id| requests.latest(&Key::Id(id), start));
        if let Some(request) = by_id.filter(|_| tool.call.arguments.is_none()) {
            tool.call.arguments = requests.all[request].1.arguments;
        }
        let asked = by_id
            .or_else(|| requests.latest(&Key::Call(tool.call.name.clone(), tool.call.arguments), start))
            .or_else(|| requests.latest(&Key::Call(tool.call.name.clone(), None), start));
        order.push((start, asked.unwrap_or(usize::MAX), tool.spans[0]));
    }
    let mut ordered: Vec<_> = order.into_iter().zip(tools).collect();
    ordered.sort_unstable_by_key(|(order, _)| *order);
    ordered.into_iter().map(|(_, tool)| tool).collect()
}

/// One entry for each call, although a framework and an MCP client may both record it.
fn merged(tree: &Tree<'_>) -> Vec<Tool> {
    let mut tools: Vec<Tool> = Vec::new();
    let mut of_span: HashMap<usize, usize> = HashMap::default();
    let mut by_id: HashMap<Digest, usize> = HashMap::default();
    for &place in &tree.top_down {
        let node = tree.nodes[place];
        let Some(call) = node.tool() else { continue };
        let outer = tree.above[place]
            .caller
            .filter(|&outer| tree.nodes[outer].tool().is_some_and(|outer| are_one(outer, call)));
        // Ids such as `call_0` come round again, so an id alone proves nothing.
        let twin = call.call_id.and_then(|id| by_id.get(&id).copied()).filter(|&index| {
            let other = tree.nodes[tools[index].spans[0]];
            other.scope != node.scope && other.overlaps(node) && same_name(&tools[index].call.name, &call.name)
        });
        let index = outer.and_then(|outer| of_span.get(&outer).copied()).or(twin).unwrap_or_else(|| {
            tools.push(Tool { spans: Vec::new(), call: call.clone(), failed: false });
            tools.len() - 1
        });
        let tool = &mut tools[index];
        tool.spans.push(place);
        tool.failed |= tree.failed(place);
        tool.call.call_id = tool.call.call_id.or(call.call_id);
        tool.call.arguments = tool.call.arguments.or(call.arguments);
        of_span.insert(place, index);
        call.call_id.iter().for_each(|&id| _ = by_id.insert(id, index));
    }
    tools
}

/// A tool span with no name is a part of the one above it, such as its execution.
fn are_one(outer: &ToolCall, inner: &ToolCall) -> bool {
    inner.name.is_empty()
        || (outer.call_id.is_some() && outer.call_id == inner.call_id)
        || same_name(&outer.name, &inner.name)
}

/// `mcp__shop__stock` is `stock`, but `research` is not `search`.
fn same_name(a: &str, b: &str) -> bool {
    let qualifies = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|prefix| !prefix.ends_with(char::is_alphanumeric))
    };
    qualifies(a, b) || qualifies(b, a)
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Id(Digest),
    Call(Name, Option<Digest>),
}

/// What the models asked for, in order, each with its model call's start.
struct Requests<'a> {
    all: Vec<(u64, &'a ToolCall)>,
    places: HashMap<Key, Vec<usize>>,
}

impl<'a> Requests<'a> {
    fn new(all: Vec<(u64, &'a ToolCall)>) -> Self {
        let mut places = HashMap::<_, Vec<_>>::default();
        for (place, (_, call)) in all.iter().enumerate() {
            let with_arguments = call.arguments.map(|arguments| Key::Call(call.name.clone(), Some(arguments)));
            let keys = [call.call_id.map(Key::Id), with_arguments, Some(Key::Call(call.name.clone(), None))];
            keys.into_iter().flatten().for_each(|key| places.entry(key).or_default().push(place));
        }
        Self { all, places }
    }

    /// The last such request by a model call that had started by `time`.
    fn latest(&self, key: &Key, time: u64) -> Option<usize> {
        let places = self.places.get(key)?;
        places[..places.partition_point(|&place| self.all[place].0 <= time)].last().copied()
    }
}

/// The sequence as one searchable string, such as `search>read*3`. One that is cut ends in `…`.
pub fn path(sequence: &[Name]) -> String {
    let mut path = String::new();
    for same in sequence.chunk_by(|a, b| a == b).take(MAX_PATH_CHARS) {
        if !path.is_empty() {
            path.push('>');
        }
        path.push_str(&same[0]);
        if same.len() > 1 {
            path.push_str(&format!("*{}", same.len()));
        }
    }
    if path.chars().count() > MAX_PATH_CHARS {
        path = path.chars().take(MAX_PATH_CHARS - 1).chain(['…']).collect();
    }
    path
}
