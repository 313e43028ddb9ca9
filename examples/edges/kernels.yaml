# Each kernel is right for any height and width, and is tuned at the values in dims.
workloads:
  - name: to_grey
    expr: sum(astype(rgb, float32) * weights, axis=2)
    inputs: {rgb: "h,w,3:uint8", weights: 3}
    dims: {h: 480, w: 640}

  - name: sobel
    expr: |
      down = grey[2:] - grey[:-2]
      across = grey[:, 2:] - grey[:, :-2]
      dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
      dx = across[:-2] + 2 * across[1:-1] + across[2:]
      sqrt(dx * dx + dy * dy)
    inputs: {grey: "h,w"}
    dims: {h: 480, w: 640}

  - name: to_bytes
    expr: astype(rint(x * (255 / maximum(max(x), 1))), uint8)
    inputs: {x: "n,"}
    dims: {n: [4096, 300000]}
