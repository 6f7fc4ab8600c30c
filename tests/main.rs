//! Tests that drive the real `dispat`, and the contract suites on the real adapters.
