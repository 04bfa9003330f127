"""The op table: each elementwise operation and each reduction, written once."""
