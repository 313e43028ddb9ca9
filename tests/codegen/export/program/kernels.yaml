workloads:
  - {name: join, op: concat, shapes: ["2,n,4,m", "2,n,3,m"], axis: 2, dtype: int16, dims: {n: 3, m: 5}}
  - name: center
    expr: x - max(x, axis=1, keepdims=True), sum(x, axis=0)
    inputs: {x: "n,m"}
    dims: {n: [1, 4096], m: 256}
  - name: accumulate
    expr: new[...] = new + out
    inputs: {new: "33:int32", out: "scalar:int32"}
