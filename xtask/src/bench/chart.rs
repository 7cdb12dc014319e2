//! The workloads as an SVG bar chart: time over the keyed twin's, on a logarithmic axis.

use super::comparison::Comparison;
use super::ratio::Ratio;
use super::replay::Variant;
use super::report::count;
use super::workload::Workload;

const WIDTH: f64 = 860.0;
const LEFT: f64 = 190.0;
const PLOT_WIDTH: f64 = 590.0;
const TOP: f64 = 64.0;
const BAR: f64 = 14.0;
const GROUP: f64 = 5.0 * BAR;
const LEAST: f64 = 0.5;

const SERIES: [(Variant, &str, &str); 4] = [
    (Variant::Stock, "stock", "#999999"),
    (Variant::Peer, "MySQL 8.4", "#e69f00"),
    (Variant::Cold, "pk_guard, cold", "#0072b2"),
    (Variant::Warm, "pk_guard, warm", "#56b4e9"),
];

pub fn svg(server: &str, results: &[(Workload, Comparison)]) -> String {
    let ratio = |it: &Comparison, variant| it.ratio(variant, Variant::Keyed);
    let ratios = results.iter().flat_map(|(_, it)| SERIES.map(|series| ratio(it, series.0)));
    let most = ratios.flatten().map(|ratio| ratio.value).fold(10.0, f64::max);
    let x = |value: f64| LEFT + PLOT_WIDTH * (value / LEAST).log(most / LEAST).max(0.0);
    let bottom = TOP + GROUP * results.len() as f64;

    let title =
        format!("Time to catch up with no key, as a multiple of the time with one ({server})");
    let mut parts = vec![bar(0.0, 0.0, WIDTH, bottom + 44.0, "white")];
    parts.push(text(WIDTH / 2.0, 22.0, "middle", &title));
    for (index, (_, name, colour)) in SERIES.iter().enumerate() {
        let left = LEFT + 135.0 * index as f64;
        parts.extend([bar(left, 35.0, 12.0, 12.0, colour), text(left + 17.0, 45.0, "start", name)]);
    }
    for tick in (0..=most.log10() as u32).map(|power| 10u64.pow(power)) {
        let colour = if tick == 1 { "#333333" } else { "#dddddd" };
        parts.push(bar(x(tick as f64), TOP - 6.0, 1.0, bottom - TOP, colour));
        parts.push(text(x(tick as f64), bottom + 10.0, "middle", &format!("{}×", count(tick))));
    }
    for (index, (workload, comparison)) in results.iter().enumerate() {
        let top = TOP + GROUP * index as f64;
        parts.push(text(LEFT - 10.0, top + 2.3 * BAR, "end", &workload.name));
        for (place, (variant, _, colour)) in SERIES.iter().enumerate() {
            if let Some(ratio) = ratio(comparison, *variant) {
                let (y, end) = (top + BAR * place as f64, x(ratio.value));
                parts.push(bar(LEFT, y, end - LEFT, BAR - 2.0, colour));
                parts.push(text(
                    end.max(x(1.0)) + 5.0,
                    y + BAR - 4.0,
                    "start",
                    &format!("{}×", Ratio { interval: None, ..ratio }),
                ));
            }
        }
    }
    let note = "Shorter is better. Logarithmic scale; > marks a run stopped at the time limit.";
    parts.push(text(WIDTH / 2.0, bottom + 32.0, "middle", note));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" viewBox=\"0 0 {WIDTH} {}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n{}\n</svg>\n",
        bottom + 44.0,
        parts.join("\n")
    )
}

fn bar(x: f64, y: f64, width: f64, height: f64, colour: &str) -> String {
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height}" fill="{colour}"/>"#)
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
