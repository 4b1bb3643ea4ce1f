//! How a reader, which is a future, hands what it wants to the code that polls it.

use core::{
    future::poll_fn,
    mem,
    ops::Range,
    pin::Pin,
    task::{Context, Poll, Waker},
};

use crate::{
    Result, error,
    file::{Answer, Want},
    lock::SpinLock,
    tensor::Buffer,
};

#[derive(Default)]
struct Letters {
    want: Option<Want>,
    answer: Option<Answer>,
    read_bytes: u64,
}

#[derive(Default)]
pub(super) struct Mailbox(SpinLock<Letters>);

impl Mailbox {
    /// Gives `reader` the `answer`, and runs it until it has its result or wants something.
    pub fn resume<T>(&self, reader: Pin<&mut dyn Future<Output = T>>, answer: Option<Answer>) -> Result<T, Want> {
        self.0.lock().answer = answer;
        match reader.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Ok(result),
            Poll::Pending => Err(self.0.lock().want.take().unwrap_or(Want::Pause)),
        }
    }

    /// How much the reader of a shard should ask for at a time.
    pub fn read_bytes(&self) -> u64 {
        self.0.lock().read_bytes
    }

    pub fn set_read_bytes(&self, read_bytes: u64) {
        self.0.lock().read_bytes = read_bytes;
    }

    async fn ask(&self, want: Want) -> Option<Answer> {
        self.0.lock().want = Some(want);
        let mut asked = false;
        poll_fn(
            |_| if mem::replace(&mut asked, true) { Poll::Ready(self.0.lock().answer.take()) } else { Poll::Pending },
        )
        .await
    }

    pub async fn pause(&self) {
        self.ask(Want::Pause).await;
    }

    /// See [`Want::Size`].
    pub async fn size(&self, file: usize, will_scan: bool) -> Result<u64> {
        match self.ask(Want::Size { file, will_scan }).await {
            Some(Answer::Size(size)) => Ok(size),
            _ => Err(error!(Crashed, "the host gave no size")),
        }
    }

    pub async fn bytes(&self, file: usize, range: Range<u64>, size: u64) -> Result<Buffer> {
        let len = range.end - range.start;
        match self.ask(Want::Bytes { file, range, size }).await {
            Some(Answer::Bytes(bytes)) if bytes.len() as u64 == len => Ok(bytes),
            _ => Err(error!(Io, "the host gave other bytes than were asked for")),
        }
    }
}
