//! Inflates deflate (RFC 1951) and gzip, piece by piece.
//!
//! It is most of the time that a gzipped volume takes. Working between buffers of its own, of fixed sizes, the loop needs
//! no checks of bounds and no case for the edge of a piece, and is small enough for a browser to optimise at once.

mod codes;
mod gzip;
mod input;
mod window;

use alloc::boxed::Box;

use codes::Codes;
pub(super) use gzip::MAGIC as GZIP_MAGIC;
use gzip::{Header, Trailer};
use input::Input;
use window::Window;

use super::crc;
use crate::{Error, Result, ensure, error};

fn damaged(how: &str) -> Error {
    error!(Format, "the compressed data is damaged ({how})")
}

/// What comes next in the input.
#[derive(Clone, Copy)]
enum State {
    Member,
    Header(Header),
    Block,
    Stored { left: usize },
    Symbols,
    Trailer,
    End,
}

pub(super) struct Inflater {
    input: Input,
    window: Window,
    codes: Box<Codes>,
    state: State,
    is_last_block: bool,
    /// Of the present member so far, if it is gzip.
    content: Option<Trailer>,
    made: u64,
}

impl Inflater {
    /// For bare blocks, as in a zip archive.
    pub fn deflate() -> Self {
        let (input, window, codes) = (Input::new(), Window::new(), Box::new(Codes::new()));
        Self { input, window, codes, state: State::Block, is_last_block: false, content: None, made: 0 }
    }

    /// For any number of members.
    pub fn gzip() -> Self {
        Self { state: State::Member, ..Self::deflate() }
    }

    /// Whether [`supply`](Self::supply) must come before another step.
    pub fn is_hungry(&self) -> bool {
        self.fresh() == 0 && self.input.is_hungry() && !self.has_ended()
    }

    pub fn has_ended(&self) -> bool {
        self.fresh() == 0 && matches!(self.state, State::End)
    }

    /// Takes some of `piece`, and says how much.
    pub fn supply(&mut self, piece: &[u8], ends_file: bool) -> usize {
        self.input.supply(piece, ends_file)
    }

    /// The bytes that wait for [`take`](Self::take).
    pub fn fresh(&self) -> usize {
        self.window.fresh().len()
    }

    pub fn take(&mut self, target: &mut [u8]) -> usize {
        self.window.take(target)
    }

    /// Goes a little further, making not much more than `wanted` bytes, and gives the input bytes that it used. It must not
    /// be hungry, and nothing may be fresh.
    pub fn step(&mut self, wanted: usize) -> Result<usize> {
        let (before, next) = (self.input.bit, self.next_state(wanted));
        // What stale bytes came to, error or not, counts for nothing.
        let made = self.made;
        ensure!(
            !self.input.is_overrun(),
            Format,
            "the file is cut short: its compressed data breaks off after {made} bytes"
        );
        self.state = next?;
        self.made += self.fresh() as u64;
        // The checksum is quickest over many bytes at once.
        let is_due = self.window.is_full() || matches!(self.state, State::Trailer);
        if let (Some(Trailer { checksum, size }), true) = (&mut self.content, is_due) {
            let bytes = self.window.unsummed();
            (*checksum, *size) = (crc::extend(*checksum, bytes), size.wrapping_add(bytes.len() as u32));
        }
        Ok((self.input.bit - before) / 8)
    }

    fn next_state(&mut self, wanted: usize) -> Result<State> {
        let (room, after_block) = (self.window.make_room(wanted), self.after_block());
        let input = &mut self.input;
        Ok(match self.state {
            State::Member => match input.rest() {
                [] => State::End,
                // Tape drives and some writers pad a file with zeros.
                rest @ [0, ..] => {
                    input.take(rest.iter().take_while(|&&byte| byte == 0).count());
                    State::Member
                }
                _ => {
                    self.window.forget();
                    self.content = Some(Trailer::default());
                    State::Header(Header::begin(input)?)
                }
            },
            State::Header(header) => header.pass(input).map_or(State::Block, State::Header),
            State::Block => self.begin_block()?,
            State::Stored { left } => {
                let bytes = input.take(left.min(room).min(input.rest().len().max(1)));
                self.window.append(bytes);
                if left == bytes.len() { after_block } else { State::Stored { left: left - bytes.len() } }
            }
            State::Symbols if self.window.decode(&self.codes, input, room)? => after_block,
            State::Trailer if self.content == Some(Trailer::read(input)) => State::Member,
            State::Trailer => return Err(damaged("its checksum or its size does not match")),
            state @ (State::Symbols | State::End) => state,
        })
    }

    fn begin_block(&mut self) -> Result<State> {
        let input = &mut self.input;
        self.is_last_block = input.number(1) == 1;
        match input.number(2) {
            0 => {
                input.align();
                let (size, complement) = (input.number(16), input.number(16));
                let stored = (size ^ complement == 0xffff).then_some(State::Stored { left: size as usize });
                stored.ok_or_else(|| damaged("the size of a stored block is invalid"))
            }
            1 => self.codes.fix().map(|()| State::Symbols),
            2 => self.codes.read(input).map(|()| State::Symbols),
            _ => Err(damaged("a block's type is invalid")),
        }
    }

    fn after_block(&self) -> State {
        match (self.is_last_block, &self.content) {
            (false, _) => State::Block,
            (true, Some(_)) => State::Trailer,
            (true, None) => State::End,
        }
    }
}
