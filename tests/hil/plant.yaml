# A plant with one of everything, a hundred times quicker than a ship's. DG1 has a controller of its own.
period_s: 0.1
stops: true
costs: {start: 0.6}
devices:
  dg1: {url: "tcp://127.0.0.1:5021", unit: 1}
  msb: {url: "tcp://127.0.0.1:5020", unit: 2}
gensets:
  - name: DG1
    rated_kw: 450
    start_s: 0.6
    min_run_s: 1
    min_off_s: 0.2
    online: {device: dg1, table: discrete, address: 0}
    kw: {device: dg1, table: input, address: 519, type: int16}
  - name: DG2
    rated_kw: 450
    start_s: 0.6
    min_run_s: 1
    min_off_s: 0.2
    online: {device: msb, address: 10, bit: 0}
    available: {device: msb, address: 10, bit: 1}
  - name: DG3
    rated_kw: 600
    start_s: 0.6
    min_run_s: 1
    min_off_s: 0.2
    online: {device: msb, address: 11, bit: 0}
    available: {device: msb, address: 11, bit: 1}
sections:
  - {name: port, gensets: [DG1, DG3], load_kw: {device: msb, address: 0, type: float32}}
  - {name: stbd, gensets: [DG2], load_kw: {device: msb, address: 2, type: int32, order: CDAB, scale: 0.001}}
ties:
  - {between: [port, stbd], closed: {device: msb, address: 12, bit: 0}}
consumers:
  - {name: crane, rated_kw: 350, section: port, request: {device: msb, address: 12, bit: 1}}
modes:
  dp: {when: {device: msb, address: 12, bit: 2}, reserve: largest_set, min_sets: 2}
