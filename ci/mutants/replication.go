package main

var replicationMutants = []mutant{}
