//! A run's spans as a forest, in an order that does not depend on how they arrived.

use foldhash::HashMap;

use crate::facts::{Ending, Role};
use crate::intake::Rootness;
use crate::runs::Node;

pub struct Tree<'a> {
    /// By start, then the longer first, then by id. Other fields refer to spans by their place here.
    pub nodes: Vec<&'a Node>,
    pub parents: Vec<Option<usize>>,
    /// Parents before their children.
    pub top_down: Vec<usize>,
    pub above: Vec<Above>,
    pub root: Option<usize>,
    /// When the last model call started.
    last_call_start: u64,
}

/// What lies on the way from a span to the top.
#[derive(Clone, Copy, Debug, Default)]
pub struct Above {
    pub tool: bool,
    pub agent: bool,
    /// An agent other than a mere workflow.
    pub working_agent: bool,
    /// A root, which may be the span itself.
    pub root: bool,
    /// The topmost span with a remote parent, which may be the span itself.
    pub remote: Option<usize>,
    /// The nearest model, tool or agent span.
    pub caller: Option<usize>,
    /// The topmost span that is not ordinary, which may be the span itself.
    pub outermost: Option<usize>,
    pub top: usize,
}

impl<'a> Tree<'a> {
    pub fn new(spans: &'a [Node]) -> Self {
        let mut nodes: Vec<_> = spans.iter().collect();
        nodes.sort_unstable_by_key(|node| (node.start, std::cmp::Reverse(node.end), node.id));
        let places: HashMap<_, _> = nodes.iter().map(|node| node.id).zip(0..).collect();
        let parent_of =
            |node: &&Node| places.get(&node.parent).copied().filter(|_| node.rootness != Rootness::Parentless);
        let mut parents: Vec<_> = nodes.iter().map(parent_of).collect();
        let top_down = top_down(&mut parents);

        let mut above = vec![Above::default(); nodes.len()];
        for &place in &top_down {
            let mut here = match parents[place] {
                Some(parent) => above[parent].through(parent, nodes[parent]),
                None => Above { top: place, ..Above::default() },
            };
            here.root |= nodes[place].is_root();
            here.remote = here.remote.or(nodes[place].has_remote_parent.then_some(place));
            here.outermost = here.outermost.or((!nodes[place].is_ordinary()).then_some(place));
            above[place] = here;
        }

        let roots = (0..nodes.len()).filter(|&place| nodes[place].is_root());
        let root = roots.min_by_key(|&place| std::cmp::Reverse(nodes[place].rootness));
        let is_call = |node: &&&Node| node.model().is_some_and(|call| !call.is_embedding);
        let last_call_start = nodes.iter().rfind(is_call).map_or(0, |node| node.start);
        Self { nodes, parents, top_down, above, root, last_call_start }
    }

    pub fn places(&self) -> std::ops::Range<usize> {
        0..self.nodes.len()
    }

    pub fn agent_spans(&self) -> impl Iterator<Item = usize> {
        self.places().filter(|&place| !self.nodes[place].is_ordinary())
    }

    /// A root was seen, and every agent span's parents lead to one.
    pub fn hangs_from_root(&self) -> bool {
        self.root.is_some() && self.agent_spans().all(|place| self.above[place].root)
    }

    /// The root, or else the one span with a remote parent that all agent spans hang from.
    pub fn head(&self) -> Option<usize> {
        self.root.or_else(|| {
            let remote = self.above[self.agent_spans().next()?].remote?;
            self.agent_spans().all(|place| self.above[place].remote == Some(remote)).then_some(remote)
        })
    }

    /// The run went on: a model call started once this span was over.
    pub fn went_on_after(&self, place: usize) -> bool {
        let node = self.nodes[place];
        self.last_call_start >= node.end && self.last_call_start > node.start
    }

    /// A limit or a stop that the run outlived was only this span's error.
    pub fn failed(&self, place: usize) -> bool {
        match self.nodes[place].ending {
            Ending::Fine | Ending::Paused => false,
            Ending::Error => true,
            Ending::LimitReached | Ending::Stopped => self.went_on_after(place),
        }
    }
}

impl Above {
    /// What a child of `node` has above it.
    fn through(mut self, place: usize, node: &Node) -> Self {
        match node.role {
            Role::Tool(_) => self.tool = true,
            Role::Agent { workflow, .. } => {
                self.agent = true;
                self.working_agent |= !workflow;
            }
            Role::Model(_) => {}
            Role::Ordinary | Role::Step | Role::Turn => return self,
        }
        Self { caller: Some(place), ..self }
    }
}

/// Orders the spans without recursion, however deep they are, and cuts any cycle of parents.
fn top_down(parents: &mut [Option<usize>]) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        OnPath,
        Placed,
    }
    let mut states = vec![State::Unseen; parents.len()];
    let mut order = Vec::with_capacity(parents.len());
    for start in 0..parents.len() {
        let path_start = order.len();
        let mut next = Some(start);
        while let Some(place) = next.filter(|&place| states[place] == State::Unseen) {
            states[place] = State::OnPath;
            order.push(place);
            parents[place].take_if(|parent| states[*parent] == State::OnPath);
            next = parents[place];
        }
        order[path_start..].reverse();
        order[path_start..].iter().for_each(|&place| states[place] = State::Placed);
    }
    order
}
