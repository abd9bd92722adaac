// A live plot of values against time. Its legend gives the newest, or those under the pointer.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { useStore } from "../api/store";
import { clock, NONE } from "./format";
import { theme } from "./theme";

const COLOURS = 8;
const HEIGHT = 176;

export interface Series {
  label: string;
  /** Null leaves a gap. */
  values: (number | null)[];
}

interface PlotProps {
  label: string;
  /** Seconds since 1970. */
  times: number[];
  series: Series[];
  format: (value: number) => string;
  spanSeconds: number;
  /** The scale reaches at least this, so that noise near zero stays flat. */
  leastTop?: number;
  /** Its steps are powers of two. */
  isBinary?: boolean;
}

const BINARY_STEPS = Array.from({ length: 44 }, (_, power) => 2 ** power);

function optionsFor(frame: HTMLElement, now: () => PlotProps): uPlot.Options {
  const style = getComputedStyle(frame);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const { series, isBinary } = now();
  const axis = {
    stroke: colour("muted"),
    font: `11px ${style.fontFamily}`,
    ticks: { show: false },
  };
  return {
    width: frame.clientWidth,
    height: HEIGHT,
    padding: [8, 4, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 6 } },
    scales: {
      x: { range: (_plot, _first, last) => [last - now().spanSeconds, last] },
      y: { range: (_plot, _least, most) => [0, Math.max(most * 1.15, now().leastTop ?? 1)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 72,
        grid: { show: false },
        values: (plot, ticks) =>
          ticks.map((tick) => (isNearEnd(plot, tick) ? null : clock(new Date(tick * 1000)))),
      },
      {
        ...axis,
        size: 56,
        space: 28,
        grid: { stroke: colour("line"), width: 1 },
        ...(isBinary && { incrs: BINARY_STEPS }),
        values: (_plot, ticks) => ticks.map((tick) => (tick === 0 ? "0" : now().format(tick))),
      },
    ],
    series: [
      {},
      ...series.map((_, at) => {
        const stroke = colour(`series-${at % COLOURS}`);
        const fill = series.length <= 2 ? `${stroke}14` : undefined;
        return { stroke, fill, width: 1.5, points: { show: true, size: 3, filter: lonePoints } };
      }),
    ],
  };
}

/** Whether the edge would cut this time's label. */
const isNearEnd = (plot: uPlot, time: number) =>
  plot.valToPos(time, "x") > plot.bbox.width / devicePixelRatio - 22;

/** Those between two gaps, which no line would show. */
function lonePoints(plot: uPlot, series: number) {
  const values = Array.from<number | null | undefined>(plot.data[series] ?? []);
  return values.flatMap((value, at) =>
    value != null && values[at - 1] == null && values[at + 1] == null ? [at] : [],
  );
}

const dataOf = ({ times, series }: PlotProps): uPlot.AlignedData => [
  times,
  ...series.map(({ values }) => values),
];

export function Plot(props: PlotProps) {
  const { label, times, series, format } = props;
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;
  const [pointed, setPointed] = useState<number | null>(null);
  const colours = useStore(theme);

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const options = optionsFor(element, () => latest.current);
    options.hooks = { setLegend: [({ cursor }) => setPointed(cursor.idx ?? null)] };
    const made = (plot.current = new uPlot(options, dataOf(latest.current), element));
    const observer = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [colours, series.length]);
  useLayoutEffect(() => plot.current?.setData(dataOf(props)));

  const at = pointed ?? times.length - 1;
  return (
    <figure class="plot" aria-label={label}>
      <div ref={frame} aria-hidden="true" />
      <figcaption>
        {series.map(({ label: name, values }, index) => (
          <span key={name}>
            <i style={{ background: `var(--series-${index % COLOURS})` }} />
            {name} <b>{values[at] == null ? NONE : format(values[at])}</b>
          </span>
        ))}
        {pointed !== null && <span>at {clock(new Date((times[at] ?? 0) * 1000))}</span>}
      </figcaption>
    </figure>
  );
}
