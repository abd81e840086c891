// Draws each figure's data-chart, whose fields are those of chart in charts.go.
(() => {
  "use strict";

  const font = "12px system-ui, sans-serif";
  const color = name => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();

  const units = {
    "": [1000, "", "k", "M", "G"],
    ns: [1000, " ns", " µs", " ms", " s"],
    bytes: [1024, " B", " KiB", " MiB", " GiB"],
  };

  function format(value, unit = "") {
    if (value == null) return "";
    const [step, ...names] = units[unit];
    let i = 0;
    for (; value >= step - 0.5 && i < names.length - 1; i++) value /= step;
    return +value.toFixed(value < 1 && !unit ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0) + names[i];
  }

  // paint runs draw on a chart's canvas, in CSS pixels from the plot's corner.
  function paint(u, draw) {
    const scale = uPlot.pxRatio;
    u.ctx.save();
    u.ctx.setTransform(scale, 0, 0, scale, u.bbox.left, u.bbox.top);
    Object.assign(u.ctx, { font, textAlign: "center", textBaseline: "bottom", lineWidth: 1, fillStyle: color("ink"), strokeStyle: color("faint") });
    draw(u.ctx, u.bbox.width / scale, u.bbox.height / scale);
    u.ctx.restore();
  }

  const axis = more => ({
    font, labelFont: font, stroke: color("faint"), ticks: { show: false }, grid: { stroke: color("rule"), width: 1 }, ...more,
  });

  // bars draws one bar a series: the first grey, the last in the main colour.
  function bars(chart) {
    const n = chart.series.length;
    const top = Math.max(...chart.series.flatMap(s => s.trials), chart.unit === "bytes" ? 1 : 1e-9);
    const fill = i => color(i === 0 ? "baseline" : "line-" + (n - 1 - i) % 6);
    const annotate = u => paint(u, (ctx, _, height) => chart.series.forEach((s, i) => {
      const x = u.valToPos(i, "x");
      ctx.globalAlpha = 1;
      ctx.fillText(format(s.values[0], chart.unit), x, height + 38);
      ctx.globalAlpha = 0.55;
      s.trials.forEach((trial, j) => {
        ctx.beginPath();
        ctx.arc(x + ((j + 0.5) / s.trials.length - 0.5) * 30, u.valToPos(trial, "y"), 1.7, 0, 2 * Math.PI);
        ctx.fill();
      });
    }));
    const fit = (u, label) => {
      const room = Math.max(3, Math.floor(u.width / n / 6.5));
      return label.length > room ? label.slice(0, room - 1) + "…" : label;
    };
    const positions = chart.series.map((_, i) => i);
    return [{
      height: 170,
      padding: [10, 0, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: () => [-0.5, n - 0.5] }, y: { range: () => [0, top] } },
      axes: [
        axis({ size: 42, gap: 6, grid: { show: false }, border: { show: true, stroke: color("rule"), width: 1 }, splits: () => positions, values: u => chart.series.map(s => fit(u, s.label)) }),
        { show: false },
      ],
      series: [{}, ...positions.map(i => ({ fill: fill(i), width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.62, 56] }) }))],
      hooks: { draw: [annotate] },
    }, [positions, ...chart.series.map((s, i) => positions.map(j => j === i ? s.values[0] : null))]];
  }

  function lines(chart) {
    // Workers and queues often double from point to point, and a queue may be 0.
    const counted = ["workers", "queue length"].includes(chart.xLabel);
    const spread = counted && chart.x.at(-1) > 12 * Math.max(chart.x[0], 1);
    const place = x => spread ? Math.log2(x || 0.5) : x;
    const xs = chart.x.map(place);
    const margin = (xs.at(-1) - xs[0]) * 0.03 || 1;
    const ticks = u => {
      const doublings = xs.filter(Number.isInteger);
      let last = -Infinity;
      return (spread && doublings.length > 3 ? doublings : xs).filter(x => u.valToPos(x, "x") - last >= 40 && (last = u.valToPos(x, "x"), true));
    };
    const name = x => counted ? String(chart.x[xs.indexOf(x)] ?? "") : format(x);

    // Guides may leave the frame: the scale belongs to what was measured.
    const values = chart.series.filter(s => !s.guide).flatMap(s => s.values).filter(v => v != null);
    const guides = chart.series.filter(s => s.guide).flatMap(s => s.values);
    const high = Math.max(0, ...values, chart.yMark?.at ?? 0) || 1;
    const top = Math.min(Math.max(high, ...guides), 1.5 * high) * 1.08;
    const low = Math.min(high, ...values);
    const logarithmic = chart.unit === "ns" && low > 0 && high > 30 * low;

    const marks = u => paint(u, (ctx, width, height) => {
      // A label is centred on x, as far as it then fits over the plot.
      const label = (text, x, y) => {
        const half = ctx.measureText(text).width / 2;
        ctx.fillText(text, Math.max(half, Math.min(x, width - half)), y);
      };
      ctx.setLineDash([2, 3]);
      ctx.beginPath();
      if (chart.xMark) {
        const x = u.valToPos(place(chart.xMark.at), "x");
        ctx.moveTo(x, 0);
        ctx.lineTo(x, height);
        label(chart.xMark.label, x, -3);
      }
      if (chart.yMark) {
        const y = u.valToPos(chart.yMark.at, "y");
        ctx.moveTo(0, y);
        ctx.lineTo(width, y);
        label(chart.yMark.label, 0.75 * width, y - 2);
      }
      ctx.stroke();
    });
    const y = axis({ size: 62, values: (_, splits) => splits.map(v => v ? format(v, chart.unit) : "0") });
    if (chart.unit === "bytes") y.incrs = Array.from({ length: 40 }, (_, i) => 2 ** i);
    if (logarithmic) {
      y.splits = (_, __, min, max) => Array.from({ length: 14 }, (_, i) => 10 ** i).flatMap(v => max > 1000 * min ? v : [v, 3 * v]).filter(v => v >= min && v <= max);
      y.filter = (_, splits) => splits;
    }

    return [{
      height: 260,
      padding: [22, 18, 0, 0],
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { time: false, range: () => [xs[0] - margin, xs.at(-1) + margin] },
        y: logarithmic ? { distr: 3, range: () => [low / 1.5, high * 1.5] } : { range: () => [0, top] },
      },
      axes: [axis({ size: 26, label: chart.xLabel, labelSize: 20, values: (_, splits) => splits.map(name), ...(counted && { splits: ticks }) }), y],
      series: [{ label: " ", value: (_, x) => x == null ? "" : `${name(x)} ${chart.xLabel}` }, ...chart.series.map((s, i) => {
        const stroke = color(s.guide ? "baseline" : "line-" + i);
        return {
          label: s.label, stroke, spanGaps: true, width: s.guide ? 1.5 : 2, dash: s.guide ? [6, 4] : [],
          points: { show: !s.guide, size: 5, fill: stroke }, value: (_, v) => format(v, chart.unit),
        };
      })],
      hooks: { draw: [marks] },
    }, [xs, ...chart.series.map(s => s.values)]];
  }

  const plots = new Map();
  function draw(figure) {
    const chart = JSON.parse(figure.dataset.chart);
    const [options, data] = chart.x ? lines(chart) : bars(chart);
    plots.get(figure)?.destroy();
    const u = new uPlot({ width: figure.clientWidth, ...options }, data, figure);
    u.ctx.canvas.setAttribute("role", "img");
    u.ctx.canvas.setAttribute("aria-label", `${chart.title}: ${chart.series.map(s => s.label).join(", ")}`);
    plots.set(figure, u);
  }

  const figures = document.querySelectorAll("figure[data-chart]");
  figures.forEach(draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => figures.forEach(draw));
  addEventListener("resize", () => plots.forEach((u, figure) => u.setSize({ width: figure.clientWidth, height: u.height })));
})();
