## emsd's configuration. The devices, addresses and ratings below are examples: replace them with the ship's.
## Lines that start with a single # are optional settings. Remove the "# " to use one.
##
##   emsd check --config FILE    finds mistakes in this file
##   emsd probe --config FILE    reads every signal once
##   emsd run --config FILE      starts advising
##
## With no plant at hand, `emsd simulate --config FILE` plays this one at tcp://127.0.0.1:5020.

period_s: 10                  ## seconds between polls
max_load_pct: 90              ## above this share of the online rating, the plant is short of reserve

## false: the ship's PMS stops sets by itself, and emsd hints nothing that the PMS would reverse.
## true: the PMS's load-dependent stop is off, and stops follow emsd.
stops: false
## The PMS's own settings, if they are not these.
# pms: {start_pct: 90, start_delay_s: 30, stop_pct: 70, stop_delay_s: 30, stop_block_wired: false}

## Devices with the same url share one connection or line.
devices:
  msb: {url: "tcp://127.0.0.1:5020", unit: 1}
  # meter: {url: "rtu:///dev/ttyUSB0", unit: 2, baud: 19200, parity: even, stop_bits: 1}
  # gateway: {url: "rtu+tcp://127.0.0.1:4001", unit: 3, timeout_s: 4, connect_pause_s: 1, request_pause_s: 0.05}

## The bus's total active power in kW. Addresses are zero-based: a manual's 40001 is holding register 0.
##   table: holding, input, coil or discrete
##   type:  int16, uint16, int32, uint32, int64, uint64, float32 or float64
##   order: ABCD (high word first), CDAB, BADC or DCBA
##   scale: 0.001 if the device counts watts
## For a known device, a profile stands for all of these: {device: meter, profile: eastron-sdm630}
load_kw: {device: msb, table: holding, address: 0, type: float32, order: ABCD, scale: 1}

## A counter that the device keeps changing. It tells a steady load from a frozen reading.
# heartbeat: {device: msb, address: 30}

## In order of priority.
gensets:
  - name: DG1
    rated_kw: 450
    start_s: 60               ## from the hint to carrying load
    min_run_s: 600
    min_off_s: 120
    online: {device: msb, address: 10, bit: 0}          ## its breaker is closed
    # available: {device: msb, address: 10, bit: 2}     ## it is ready to start
    # auto: {device: msb, address: 10, bit: 3}          ## it is under the PMS's control
    # kw: {device: msb, address: 14, type: float32}
  - name: DG2
    rated_kw: 450
    online: {device: msb, address: 11, bit: 0}
  - name: DG3
    rated_kw: 450
    online: {device: msb, address: 12, bit: 0}

## Stricter rules while a mode is on.
# modes:
#   dp: {when: {device: msb, address: 31, equals: 3}, reserve: largest_set, min_sets: 2, stops: false}

## Each output is off unless it is named.
outputs:
  jsonl: "-"                  ## one line of advice per tick, on standard output
  # http: "127.0.0.1:8080"    ## the dashboard
  # modbus: "127.0.0.1:5502"  ## read-only registers for the PMS

## The journal, and what has been learned. Without it, a restart begins afresh.
# state_dir: /var/lib/emsd
