"""Paths over a parameter, and its choice by cross-validation."""
