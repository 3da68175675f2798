use std::hint::black_box;

#[derive(Clone, Copy)]
enum Mode {
    Read,
    Write,
}

struct Point {
    x: i32,
    y: f64,
}

#[inline(never)]
fn greet(name: &str, owned: String, borrowed: &String, times: u8) -> String {
    format!("{name} {owned} {borrowed} {times}")
}

#[inline(never)]
fn mixed(point: Point, mode: Mode, letter: char, pair: &(u16, bool), last: i64) -> &'static str {
    black_box((point.x, point.y, mode, letter, pair, last));
    black_box("done")
}

fn main() {
    black_box(greet(black_box("héllo"), black_box("own".to_string()), &"lent".to_string(), black_box(200)));
    black_box(Mode::Read);
    let point = black_box(Point { x: -4, y: 0.5 });
    black_box(mixed(point, black_box(Mode::Write), black_box('ß'), black_box(&(9, true)), black_box(-1)));
}
