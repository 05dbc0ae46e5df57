"""OPC UA and Modbus. Only the modules named after a protocol import its optional library."""
