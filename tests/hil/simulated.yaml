# The default rig: the simulator plays every device.
name: Simulator only
config: plant.yaml
simulated: [dg1, msb]
within_s: 60
stop_within_s: 60
most_skipped_pct: 90    # the period is a hundredth of a ship's, and other tests share the computer
