// Draws what plotting.py has laid out. All text arrives as JSON strings, and so is never markup.
#let plot = json(bytes(sys.inputs.plot))
#set document(title: plot.title, date: none)
#set page(width: plot.width * 1in, height: auto, margin: 0.1in)
#set text(font: "Libertinus Serif", size: 9.5pt, hyphenate: false)
#set block(spacing: 7pt)

#let spot(point) = (point.at(0) * 100%, (1 - point.at(1)) * 100%)
#let path(points, pen) = place(curve(
  stroke: pen, curve.move(spot(points.first())), ..points.slice(1).map(each => curve.line(spot(each))),
))
#let pen(look) = (
  paint: rgb(look.colour),
  thickness: look.width * 1pt,
  join: "round",
  dash: if look.dash != none { look.dash.map(each => each * 1pt) },
)
#let marker(look) = if look.marker.len() > 0 {
  let radius = if plot.has_lines { 2.1pt } else { 1.9pt }
  polygon(
    fill: rgb(look.fill),
    stroke: 0.7pt + rgb(look.colour),
    ..look.marker.map(corner => corner.map(each => each * radius)),
  )
}
// Centred on a point that has no size.
#let pinned(dx, dy, side, body) = place(dx: dx, dy: dy, box(width: 0pt, height: 0pt, place(
  side, box(width: measure(body).width + 1pt, body),
)))

#let area(panel) = block(width: 100%, height: plot.height * 1in, spacing: 0pt, {
  let (faint, axis) = (0.5pt + luma(225), 0.6pt + black)
  for (x, label) in panel.x_ticks {
    if "x" in panel.grid { path(((x, 0), (x, 1)), faint) }
    place(dx: x * 100%, dy: 100%, line(angle: 90deg, length: 2.5pt, stroke: axis))
    pinned(x * 100%, 100% + 5.5pt, center + top, label)
  }
  for (y, label) in panel.y_ticks {
    if "y" in panel.grid { path(((0, y), (1, y)), faint) }
    place(dx: -2.5pt, dy: (1 - y) * 100%, line(length: 2.5pt, stroke: axis))
    if panel.is_labelled { pinned(-4pt, (1 - y) * 100%, right + horizon, label) }
  }
  for x in panel.rules { path(((x, 0), (x, 1)), (paint: luma(90), thickness: 0.6pt, dash: "dotted")) }
  path(((0, 1), (0, 0), (1, 0)), axis)
  for series in panel.series {
    let look = plot.looks.at(series.style)
    let mark = marker(look)
    for bar in series.bars { path(bar, 0.7pt + rgb(look.colour).transparentize(30%)) }
    for points in series.paths { path(points, pen(look)) }
    for (x, y) in series.marks.map(spot) { place(dx: x, dy: y, mark) }
  }
  for (y, label) in panel.values { pinned(99%, (1 - y) * 100%, right + horizon, label) }
})

#let labels_width(panel) = if panel.is_labelled {
  calc.max(0pt, ..panel.y_ticks.map(((_, label)) => measure(label).width)) + 7pt
} else { 3pt }

// The areas of a column are equally wide, since their labels stand in a column of their own.
#let row(panels) = {
  let blank = ([],) * 2 * (plot.columns - panels.len())
  let beside(panel) = grid.cell(align: horizon + right, stack(
    dir: ltr,
    if panel.y_label != "" { pad(left: 2pt, right: 4pt, rotate(-90deg, reflow: true, panel.y_label)) },
    h(labels_width(panel)),
  ))
  panels.map(panel => ([], if panel.title != "" { pad(y: 5pt, panel.title) })).flatten() + blank
  panels.map(panel => (beside(panel), area(panel))).flatten() + blank
  panels.map(panel => ([], pad(top: 18pt, bottom: 8pt, panel.x_label))).flatten() + blank
}

#let entry((style, label)) = {
  let look = plot.looks.at(style)
  let has_line = plot.has_lines or look.marker.len() == 0
  box(width: if has_line { 22pt } else { 8pt }, height: 6pt, {
    if has_line { path(((0, 0.5), (1, 0.5)), pen(look)) }
    place(dx: 50%, dy: 50%, marker(look))
  })
  h(5pt)
  box(label)
}

#align(center, text(11.5pt, plot.title))
#context pad(right: 6pt, top: 3pt, grid(
  columns: (auto, 1fr) * plot.columns,
  column-gutter: ((0pt, 7pt) * plot.columns).slice(0, -1),
  align: center,
  ..plot.panels.chunks(plot.columns).map(row).flatten(),
))
#if plot.legend.len() > 0 {
  layout(room => {
    let entries = plot.legend.map(entry)
    let widths = entries.map(each => measure(each).width + 14pt)
    // The most columns that fit, filled evenly.
    let fits(count) = range(count).map(column => calc.max(
      ..range(column, entries.len(), step: count).map(index => widths.at(index)),
    )).sum() <= room.width
    let most = calc.max(1, ..range(1, entries.len() + 1).filter(fits))
    let even = calc.ceil(entries.len() / calc.ceil(entries.len() / most))
    align(center, grid(
      columns: if fits(even) { even } else { most }, column-gutter: 14pt, row-gutter: 6pt, align: left, ..entries,
    ))
  })
}
#block(above: 10pt, par(leading: 0.45em, text(8pt, fill: luma(68), plot.caption)))
