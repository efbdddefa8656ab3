//! What a response says as it arrives, for whoever follows it.

/// Longer than any tool's name. Each piece of arguments repeats the name.
const LONGEST_NAME_BYTES: usize = 2048;

/// A piece of a response. It is for showing: only the finished [`Turn`](super::Turn) is to be acted on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More of the text for the user.
    Text(&'a str),
    /// More of the reasoning, where the provider shows it.
    Reasoning(&'a str),
    /// More of a call's arguments, unmasked.
    Arguments {
        /// The call's place in the turn, counted from 0.
        position: usize,
        /// The tool's name as the model spells it.
        tool: &'a str,
        /// What follows the call's earlier pieces.
        text: &'a str,
    },
}

enum Piece {
    /// The text up to this byte.
    Text(usize),
    Reasoning(String),
    Arguments(usize, String, String),
}

/// The pieces that have not been handed over yet, in order.
#[derive(Default)]
pub(super) struct Following {
    pieces: Vec<Piece>,
    text_told: usize,
    /// How much of each call's arguments has been noted.
    arguments_noted: Vec<usize>,
}

impl Following {
    pub fn reasoning(&mut self, text_so_far: &str, more: &str) {
        if !more.is_empty() {
            self.pieces.extend([Piece::Text(text_so_far.len()), Piece::Reasoning(more.to_owned())]);
        }
    }

    pub fn arguments(&mut self, text_so_far: &str, position: usize, tool: &str, so_far: &str) {
        self.arguments_noted.resize(self.arguments_noted.len().max(position + 1), 0);
        let noted = &mut self.arguments_noted[position];
        let more = so_far.get(*noted..).filter(|more| !more.is_empty());
        if let Some(more) = more.filter(|_| (1..=LONGEST_NAME_BYTES).contains(&tool.len())) {
            *noted = so_far.len();
            self.pieces.extend([Piece::Text(text_so_far.len()), Piece::Arguments(position, tool.into(), more.into())]);
        }
    }

    pub fn hand_over(&mut self, text: &str, mut take: impl FnMut(Delta<'_>)) {
        for piece in self.pieces.drain(..).chain([Piece::Text(text.len())]) {
            match &piece {
                Piece::Text(end) => {
                    if let Some(more) = text.get(self.text_told..*end).filter(|more| !more.is_empty()) {
                        self.text_told = *end;
                        take(Delta::Text(more));
                    }
                }
                Piece::Reasoning(more) => take(Delta::Reasoning(more)),
                Piece::Arguments(position, tool, text) => take(Delta::Arguments { position: *position, tool, text }),
            }
        }
    }
}
