use allocation_counter::measure;
use rollstep_determinism::__private::{PageSet, clone_size};
use rollstep_determinism::{
    Paged, Rng, Shared, decode, diff, encode, encode_checked, field, hash, hash_pod,
};
use serde::{Deserialize, Serialize};

/// Its size does not divide a page's.
type Cell = [u16; 3];
const PAGE: usize = Paged::<Cell>::PAGE_LEN;

fn numbered(len: usize) -> Vec<Cell> {
    (0..len).map(|index| [index as u16, (index >> 16) as u16, 7]).collect()
}

#[test]
fn a_buffer_and_its_snapshots_behave_as_vectors() {
    let mut rng = Rng::new(1);
    for len in [1, PAGE - 1, PAGE, PAGE + 1, 16 * PAGE, 16 * PAGE + 1, 257 * PAGE + 5] {
        let (mut paged, mut model) = (Paged::filled([1, 2, 3], len), vec![[1, 2, 3]; len]);
        let mut snapshots = Vec::new();
        for round in 0..100 {
            let start = rng.range(0..len);
            let mut part = numbered(rng.range(0..=(len - start).min(3 * PAGE)));
            match round % 4 {
                0 => (paged[start], model[start]) = ([round; 3], [round; 3]),
                1 => {
                    paged.page_mut(start / PAGE)[start % PAGE][1] ^= 1;
                    model[start][1] ^= 1;
                }
                2 => {
                    paged.write(start, &part);
                    model[start..][..part.len()].copy_from_slice(&part);
                }
                _ => {
                    paged.read(start, &mut part);
                    assert_eq!(part, model[start..][..part.len()]);
                }
            }
            if round % 10 == 0 {
                snapshots.push((hash(&paged), paged.clone(), model.clone()));
            }
        }
        assert_eq!((paged.get(len - 1), paged.get(len)), (model.last(), None));
        assert!(paged.get_mut(len).is_none());
        for (earlier_hash, paged, model) in snapshots {
            assert!(paged.iter().eq(&model) && paged.len() == len);
            assert_eq!(hash(&Paged::from(model)), earlier_hash);
            let bytes: Vec<u8> = encode_checked(&paged).unwrap();
            assert!(decode::<Paged<Cell>>(&bytes).unwrap() == paged);
        }
    }
}

#[test]
fn the_hash_and_the_encoding_are_the_documented_ones() {
    let items = numbered(300 * PAGE + 9);
    let sum = items.chunks(PAGE).zip(0..).fold(0_u64, |sum, (page, number)| {
        let weight = 0x9e37_79b9_7f4a_7c15_u64.wrapping_pow(number);
        sum.wrapping_add(hash_pod(page).wrapping_mul(weight))
    });
    assert_eq!(hash(&Paged::from(&items[..])), hash(&(items.len(), sum)));
    assert_eq!(encode(&Paged::from(vec![1_u16, 0x302])).unwrap(), [0, 1, 4, 1, 0, 2, 3]);
    assert_eq!(encode(&Paged::<u8>::default()).unwrap(), [0, 0]);
}

#[test]
fn a_write_copies_one_page_and_an_equal_one_nothing() {
    let items = numbered(3000 * PAGE);
    let mut paged = Paged::from(&items[..]);
    let snapshot = paged.clone();
    assert_eq!(measure(|| paged.write(0, &items)).count_total, 0);
    assert!(measure(|| paged[1234 * PAGE][2] = 8).bytes_total < 6000);
    assert_ne!(hash(&paged), hash(&snapshot));
    assert!(measure(|| drop(Paged::filled(0_u8, 100 << 20))).bytes_total < 2 << 20);
}

#[test]
fn unwritten_pages_take_no_memory_after_decoding_either() {
    let mut paged = Paged::filled(0_u8, 8 << 20);
    paged[1 << 20] = 1;
    let bytes = encode(&paged).unwrap();
    let peak = measure(|| assert!(decode::<Paged<u8>>(&bytes).unwrap() == paged)).bytes_max;
    assert!(peak < 1 << 18, "{peak}");
}

#[derive(Clone, Serialize, Deserialize)]
struct Map {
    #[serde(with = "field::Rounded::<1>")]
    tiles: Paged<u8>,
}

#[test]
fn a_difference_has_the_index_in_the_whole_buffer() {
    let map = |len| Map { tiles: Paged::filled(0, len) };
    let paths = |left: &Map, right: &Map| -> Vec<_> {
        diff(left, right, 3).iter().map(ToString::to_string).collect()
    };
    let mut edited = map(100_000);
    for index in [5, 4096, 99_998, 99_999] {
        edited.tiles[index] = 9;
    }
    let expected = ["tiles[5]: 9 vs 0", "tiles[4096]: 9 vs 0", "tiles[99998]: 9 vs 0"];
    assert_eq!(paths(&edited, &map(100_000)), expected);
    assert_eq!(paths(&map(5000), &map(5001)), ["tiles[5000]: (missing) vs 0"]);
    assert_eq!(paths(&map(0), &map(8192)), ["tiles: [0 pages] vs [2 pages]"]);
}

#[test]
fn a_text_format_keeps_it_too() {
    let paged = Paged::from(numbered(PAGE + 2));
    let text = serde_json::to_string(&paged).unwrap();
    assert!(serde_json::from_str::<Paged<Cell>>(&text).unwrap() == paged);
}

#[test]
fn pages_of_the_wrong_size_are_refused() {
    let error = |bytes: &[u8]| decode::<Paged<u16>>(bytes).unwrap_err().to_string();
    assert!(error(&[0, 2, 2, 1, 1, 2, 1, 1]).contains("a page has the wrong size"));
    assert!(error(&[0, 1, 0]).contains("a page has the wrong size"));
    assert!(error(&[0, 1, 3, 1, 1, 1]).contains("a whole number of 2-byte items"));
    assert!(error(&[1, 1, 0, 0, 0, 0, 0, 0, 0, 0]).contains("pages are missing"));
}

#[test]
fn a_set_gives_no_page_that_it_lacks_and_no_more_than_its_limit() {
    let (paged, mut set) = (Paged::filled(1_u32, 10 * 1024), PageSet::default());
    let bytes = set.hold(0, || encode(&paged)).unwrap();
    assert_eq!((bytes.len(), set.iter().count()), (2 + 10 * 8, 1));
    let read = |set: &mut PageSet, limit| set.hold(limit, || decode::<Paged<u32>>(&bytes));
    assert!(read(&mut set, 10 * 4096).unwrap() == paged);
    assert!(read(&mut set, 10 * 4096 - 1).unwrap_err().to_string().contains("over the limit"));
    assert!(read(&mut PageSet::default(), 1 << 20).unwrap_err().to_string().contains("missing"));
    assert_eq!(encode(&paged).unwrap().len(), 2 + 10 * (2 + 4096));
}

#[test]
fn a_clones_size_has_full_numbers_and_no_shared_part() {
    let state = (vec![0_u64; 1000], Paged::filled(0_u8, 9000), Shared::new(vec![0_u8; 9000]));
    assert!((8000..8100).contains(&clone_size(&state)), "{}", clone_size(&state));
}

#[test]
#[should_panic(expected = "there is no item 10 among 10")]
fn an_index_beyond_the_end_panics() {
    Paged::filled(0_u8, 10)[10] = 1;
}
