package main

var producerMutants = []mutant{}
