//! The pages of a buffer, under branches that clones share. A write copies only the path to its page.

use bytemuck::Pod;

use crate::hash_pod;
use crate::shared::Cached;

/// A branch has up to 16 children. More would make each write touch more reference counts.
const DIGIT_BITS: u32 = 4;
const FANOUT: usize = 1 << DIGIT_BITS;
const PLACE_WEIGHT: u64 = 0x9e37_79b9_7f4a_7c15;

pub(super) type Page<T> = Cached<Vec<T>, u64>;

#[derive(Clone)]
enum Node<T> {
    Page(Page<T>),
    Branch(Cached<Vec<Node<T>>, u64>),
}

#[derive(Clone)]
pub(super) struct Tree<T> {
    root: Node<T>,
    /// The bits of a page's number that the branches use up.
    bits: u32,
}

impl<T: Pod> Tree<T> {
    pub(super) fn new(pages: Vec<Page<T>>) -> Self {
        let (mut level, mut bits): (Vec<_>, _) = (pages.into_iter().map(Node::Page).collect(), 0);
        let branch = |children: &[Node<T>]| Node::Branch(Cached::new(children.to_vec()));
        while level.len() > FANOUT {
            (level, bits) = (level.chunks(FANOUT).map(branch).collect(), bits + DIGIT_BITS);
        }
        Self { root: branch(&level), bits: bits + DIGIT_BITS }
    }

    #[inline]
    pub(super) fn page(&self, number: usize) -> &Page<T> {
        let (mut node, mut bits) = (&self.root, self.bits);
        loop {
            match node {
                Node::Page(page) => return page,
                Node::Branch(children) => {
                    bits -= DIGIT_BITS;
                    node = &children.get()[(number >> bits) % FANOUT];
                }
            }
        }
    }

    #[inline]
    pub(super) fn page_mut(&mut self, number: usize) -> &mut [T] {
        let (mut node, mut bits) = (&mut self.root, self.bits);
        loop {
            match node {
                Node::Page(page) => return page.edit(),
                Node::Branch(children) => {
                    bits -= DIGIT_BITS;
                    node = &mut children.edit()[(number >> bits) % FANOUT];
                }
            }
        }
    }

    /// The sum of each page's hash times `PLACE_WEIGHT` to the power of its number. The tree's shape is no part of it.
    pub(super) fn hash(&self) -> u64 {
        self.root.hash(self.bits)
    }
}

impl<T: Pod> Node<T> {
    fn hash(&self, bits: u32) -> u64 {
        match self {
            Self::Page(page) => page_hash(page),
            Self::Branch(children) => children.summary(|children| {
                let bits = bits - DIGIT_BITS;
                let weight = (0..bits).fold(PLACE_WEIGHT, |weight, _| weight.wrapping_mul(weight));
                let hashes = children.iter().rev().map(|child| child.hash(bits));
                hashes.fold(0, |sum: u64, hash| sum.wrapping_mul(weight).wrapping_add(hash))
            }),
        }
    }
}

pub(super) fn page_hash<T: Pod>(page: &Page<T>) -> u64 {
    page.summary(|items| hash_pod(items))
}
