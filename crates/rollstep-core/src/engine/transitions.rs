//! The one place where a change in the life cycle reaches the parts whose state it outdates.

use super::Core;
use crate::host::Host;
use crate::lifecycle::Transition;
use crate::link::message::ToHost;

impl Core {
    /// Follows every call into a part that can change the life cycle.
    pub(super) fn follow_lifecycle(&mut self) {
        while let Some(transition) = self.cx.life.next_transition() {
            match transition {
                Transition::Entered { is_rematch } => {
                    if is_rematch {
                        self.repair.on_rematch(&mut self.cx);
                    }
                    self.begin_stay();
                }
                Transition::Reloaded => {}
                Transition::HostChanged => {
                    // A guest's own wish has no say in a mesh, and must not gain one by a promotion.
                    self.cx.config.mode = None;
                    self.host = self.cx.is_host().then(|| Host::elected(&mut self.cx));
                    match &mut self.host {
                        Some(host) => {
                            host.on_own_wishes(&mut self.cx, &self.membership.wishes.take())
                        }
                        None => {
                            self.cx.tell_host(ToHost::Ticket(self.cx.config.ticket.clone().into()))
                        }
                    }
                }
                Transition::DroppedOut(successor) => {
                    if let Some(host) = self.host.take() {
                        host.step_down(&mut self.cx, successor.as_ref());
                    }
                    self.end_stay();
                }
                Transition::Reopened => {
                    self.host = self.host.take().map(|host| host.for_rematch(&self.cx));
                    self.publish();
                    self.end_stay();
                }
            }
            self.begin_epoch();
        }
    }

    fn begin_stay(&mut self) {
        self.election = self.election.afresh(&self.cx);
        self.pacer.restart(&mut self.cx);
    }

    fn end_stay(&mut self) {
        self.begin_stay();
        self.timeline.unload();
        self.views = None;
    }

    /// Whatever this participant had asked of the host, or been told by it, is void.
    fn begin_epoch(&mut self) {
        self.membership.on_new_epoch();
        self.repair.on_new_epoch(&mut self.cx);
        self.ending.on_new_epoch(&self.cx);
        self.outbox.on_new_epoch();
        self.pacer.on_new_epoch();
        self.journal.on_new_epoch();
    }
}
