// The least that any preload costs a starting process.
