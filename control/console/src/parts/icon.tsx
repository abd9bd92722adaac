// Line icons on a grid of 20.

const PATHS = {
  logo: "M2 15h16M4 15c6 0 3-10 9-10h5M9 10h9",
  overview: "M2 11h3.5L8 4l4 12 2.5-5H18",
  topics: "M3 4h7M6 4v11h4M6 9.5h4M13 9.5h4M13 15h4",
  clients: "M7 2.5V6M13 2.5V6M4.5 6h11v3a5.5 5.5 0 0 1-11 0zM10 14.5V18",
  streams: "M3 5h9M15 5h2M3 10h3M9 10h8M3 15h7M13 15h4",
  views: "M2 10h5c4 0 2-5 6-5h4M7 10c4 0 2 5 6 5h4M15 3l2 2-2 2M15 13l2 2-2 2",
  access: "M4.5 9h11v8h-11zM7 9V6a3 3 0 0 1 6 0v3M10 12v2",
  catalog: "M10 5C8 3.5 5 3.5 3 4v11c2-.5 5-.5 7 1 2-1.5 5-1.5 7-1V4c-2-.5-5-.5-7 1zM10 5v11",
  links: "M3 4h4v4H3zM13 4h4v4h-4zM8 13h4v4H8zM7 6h6M5.5 8 8 13M14.5 8 12 13",
  nodes: "M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.01M6 14h.01",
  theme: "M10 3a7 7 0 1 0 7 8 5.5 5.5 0 0 1-7-8z",
  keys: "M2.5 5h15v10h-15zM6 8.5h.01M10 8.5h.01M14 8.5h.01M7 12h6",
  leave: "M8 3.5H4v13h4M8 10h9M14 7l3 3-3 3",
  close: "M5 5l10 10M15 5L5 15",
  chevron: "M8 5l5 5-5 5",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
