"""Values that make the documented examples work against the demo's simulated incinerator."""

DEMO_MODEL = "dxn"
DEMO_DATASET = "demo-training"
DEMO_LOG = "demo-log"
DEMO_ASSAYS = "demo-assays"
DEMO_INPUTS: dict[str, float | None] = {
    "waste_feed": 20.0,
    "steam_flow": 46.0,
    "furnace_temp": 925.0,
    "primary_air": 52.0,
    "secondary_air": 22.0,
    "flue_O2": 8.0,
    "stack_CO": 14.0,
    "boiler_exit_temp": 215.0,
    "bag_filter_temp": 150.0,
    "bag_filter_dp": 1.35,
    "carbon_feed": 9.0,
    "stack_HCl": 6.0,
    "stack_SO2": 20.0,
    "stack_NOx": 140.0,
}
