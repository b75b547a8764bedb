// A fan controller for an Arduino Uno. Before building, run in this directory:
//
//     fuzzylang export fan.fz -o fan.c --float

#include "fan.h"

const int SENSOR_PIN = A0;  // A TMP36: 500 mV at 0 C, and 10 mV for each degree.
const int MODE_PIN = 2;     // A switch to ground selects the quiet mode.
const int FAN_PIN = 9;      // PWM to the fan's driver.

// Returns NAN, a missing input, if the sensor is outside its specified range.
float readTemperature() {
  float celsius = (analogRead(SENSOR_PIN) * (5000.0f / 1024) - 500) / 10;
  return celsius >= -40 && celsius <= 125 ? celsius : NAN;
}

void setup() {
  pinMode(MODE_PIN, INPUT_PULLUP);
  pinMode(FAN_PIN, OUTPUT);
}

void loop() {
  int mode = digitalRead(MODE_PIN) == LOW ? FAN_MODE_QUIET : FAN_MODE_NORMAL;
  float speed;
  if (fan_evaluate(readTemperature(), mode, &speed) != FUZZYLANG_OK) {
    speed = 100;
  }
  analogWrite(FAN_PIN, (int)(speed * 2.55f + 0.5f));
  delay(100);
}
