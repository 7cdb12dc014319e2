//! An SVG bar chart: time over the keyed twin's, on a logarithmic axis.

use super::ratio::Ratio;
use super::report::count;

const WIDTH: f64 = 860.0;
const LEFT: f64 = 190.0;
const PLOT_WIDTH: f64 = 590.0;
const TOP: f64 = 64.0;
const BAR: f64 = 14.0;

/// A bar for each series in each group.
pub struct Chart<'a> {
    pub title: String,
    /// Names and colours.
    pub series: &'a [(&'a str, &'a str)],
    pub groups: Vec<(String, Vec<Option<Ratio>>)>,
    /// Where the bars start.
    pub least: f64,
    pub note: &'a str,
}

pub fn svg(Chart { title, series, groups, least, note }: Chart) -> String {
    let ratios = groups.iter().flat_map(|group| &group.1).flatten();
    let most = ratios.map(|ratio| ratio.value).fold(1.2, f64::max);
    let x = |value: f64| LEFT + PLOT_WIDTH * (value / least).log(most / least).max(0.0);
    let group = (series.len() + 1) as f64 * BAR;
    let bottom = TOP + group * groups.len() as f64;

    let mut parts = vec![bar(0.0, 0.0, WIDTH, bottom + 44.0, "white")];
    parts.push(text(WIDTH / 2.0, 22.0, "middle", &title));
    let has_bars = |index: usize| groups.iter().any(|group| group.1[index].is_some());
    for (index, (name, colour)) in series.iter().enumerate().filter(|it| has_bars(it.0)) {
        let left = LEFT + PLOT_WIDTH * index as f64 / series.len() as f64;
        parts.extend([bar(left, 35.0, 12.0, 12.0, colour), text(left + 17.0, 45.0, "start", name)]);
    }
    for tick in (0..=most.log10() as u32).map(|power| 10u64.pow(power)) {
        let colour = if tick == 1 { "#333333" } else { "#dddddd" };
        parts.push(bar(x(tick as f64), TOP - 6.0, 1.0, bottom - TOP, colour));
        parts.push(text(x(tick as f64), bottom + 10.0, "middle", &format!("{}×", count(tick))));
    }
    for (index, (name, ratios)) in groups.iter().enumerate() {
        let top = TOP + group * index as f64;
        parts.push(text(LEFT - 10.0, top + group / 2.0 - 3.0, "end", name));
        for (place, (&ratio, (_, colour))) in ratios.iter().zip(series).enumerate() {
            if let Some(ratio) = ratio {
                let (y, end) = (top + BAR * place as f64, x(ratio.value));
                parts.push(bar(LEFT, y, end - LEFT, BAR - 2.0, colour));
                parts.push(text(
                    if ratio.value < 0.8 { end } else { end.max(x(1.0)) } + 5.0,
                    y + BAR - 4.0,
                    "start",
                    &format!("{}×", Ratio { interval: None, ..ratio }),
                ));
            }
        }
    }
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
