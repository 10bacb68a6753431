package main

var consumerMutants = []mutant{}
