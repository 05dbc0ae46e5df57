// Which module in pages/ shows which address.

/** A sensor's tabs, the daily jobs first: the end of the address, the title, and the module. */
export const SENSOR_TABS = [
  ["", "Live", "live"],
  ["/alarms", "Alarms", "alarms"],
  ["/lab", "Lab", "lab"],
  ["/accounts", "Accounts", "accounts"],
  ["/advice", "Advice", "advice"],
  ["/upkeep", "Upkeep", "upkeep"],
  ["/versions", "Versions", "versions"],
  ["/limits", "Tags", "limits"],
  ["/audit", "Audit trail", "audit"],
];

/** The address's pattern, the module, and the section of the top bar. */
export const ROUTES = [
  [/^\/?$/, "sensors", "sensors"],
  [/^\/data$/, "datasets", "data"],
  [/^\/data\/([^/]+)$/, "dataset", "data"],
  [/^\/align$/, "align", "data"],
  [/^\/fit$/, "fit", "fit"],
  [/^\/jobs\/([^/]+)$/, "job", "fit"],
  [/^\/backtests\/([^/]+)$/, "backtest", "sensors"],
  [/^\/audit$/, "audit", "audit"],
  [/^\/models\/([^/]+)\/versions\/(\d+)$/, "version", "sensors"],
  [/^\/models\/([^/]+)\/compare\/(\d+)$/, "compare", "sensors"],
  ...SENSOR_TABS.map(([tab, , page]) => [new RegExp(`^/models/([^/]+)${tab}$`), page, "sensors"]),
];
