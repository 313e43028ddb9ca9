# So little work that a call's time is its overhead.
workloads:
  - {name: fixed_size, op: abs, shapes: [1]}
  - {name: named_size, op: abs, shapes: ["n,"], dims: {n: [1, 64, 4096]}}
